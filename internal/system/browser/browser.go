// Package browser opens a URL in the user's browser.
package browser

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"mcpscope/internal/text/shellwords"
)

// Open starts $BROWSER, or else the system's opener, and does not wait for it. The URL may come from
// an untrusted server: only http and https are opened, as one argument, and no shell runs.
func Open(address string) error { return OpenWith(os.Getenv("BROWSER"), address) }

// OpenWith is Open with another value for $BROWSER.
func OpenWith(chosen, address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("only http and https URLs are opened")
	}
	words, err := command(chosen, address)
	if err != nil {
		return err
	}
	cmd := exec.Command(words[0], words[1:]...)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

func command(chosen, address string) ([]string, error) {
	if strings.TrimSpace(chosen) == "" {
		switch runtime.GOOS {
		case "darwin":
			return []string{"open", address}, nil
		case "windows":
			return []string{"rundll32", "url.dll,FileProtocolHandler", address}, nil
		}
		return []string{"xdg-open", address}, nil
	}
	// A path may have spaces and no quotes.
	if _, err := exec.LookPath(chosen); err == nil {
		return []string{chosen, address}, nil
	}
	words, err := shellwords.Split(chosen)
	if err != nil || len(words) == 0 {
		return nil, fmt.Errorf("BROWSER is not a command line: %w", err)
	}
	// Only a whole word is replaced: inside one, as in a script for sh -c, the URL could become code.
	if i := slices.Index(words, "%s"); i > 0 {
		words[i] = address
		return words, nil
	}
	return append(words, address), nil
}
