// Command rulesdoc writes the page of all rules to the file that is named.
package main

import (
	"log"
	"os"

	"mcpscope/internal/check/conformance"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: rulesdoc FILE")
	}
	if err := os.WriteFile(os.Args[1], []byte(conformance.Reference()), 0o644); err != nil {
		log.Fatal(err)
	}
}
