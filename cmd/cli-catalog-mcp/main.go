// Command cli-catalog-mcp is an MCP server, on stdio, that knows this machine's command-line tools.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"mcpscope/internal/catalog"
	"mcpscope/internal/catalog/server"
	"mcpscope/internal/catalog/settings"
	"mcpscope/internal/system/buildinfo"
)

const usage = `cli-catalog-mcp is an MCP server that knows this machine's command-line tools.
A client starts it, with no arguments, and talks to it on stdin and stdout.

Variables, each with the prefix CLICATALOG_:
  INCLUDE_PATHS              folders to search in place of PATH
  ALSO_SCAN_PROCESS_PATH     search PATH after them (default false)
  EXCLUDE_PATHS              folders to leave out
  EXECUTION_POLICY           never, on-demand (default) or allowlist
  EXEC_ALLOWLIST             commands that may be probed under allowlist
  EXEC_DENYLIST              commands that are never run
  ONLINE_INSTALL_SEARCH      ask npm or winget about unknown names (default true)
  ONLINE_INSTALL_TIMEOUT_MS  how long to wait for them (default 10000)
  PAGE_SIZE                  commands in a page of the list (default 100)
  CACHE_PATH                 a file, or memory (default: in the user's cache folder)

Folders are separated as in PATH, and names by commas. Switches take 1, true, 0 or false.
`

func main() { os.Exit(run(os.Args[1:])) }

func run(args []string) (status int) {
	if len(args) > 0 {
		switch args[0] {
		case "-h", "--help", "help":
			fmt.Print(usage)
		case "--version", "version":
			fmt.Printf("cli-catalog-mcp %s (%s)\n", buildinfo.Version, buildinfo.Commit())
		default:
			report(fmt.Sprintf("unknown argument %q: settings are variables, which --help lists", args[0]))
			return 2
		}
		return 0
	}
	s, err := settings.Read(os.Environ(), runtime.GOOS == "windows")
	if err != nil {
		report(err)
		return 2
	}
	for _, warning := range s.Warnings {
		report(warning)
	}
	// The heap is small, so collecting less often costs little memory and speeds up the first index.
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(20 << 20)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c := catalog.New(s)
	defer c.Close()
	if err := server.Run(ctx, c, os.Stdin, os.Stdout); err != nil {
		report(err)
		return 1
	}
	return 0
}

func report(what any) { fmt.Fprintln(os.Stderr, "cli-catalog-mcp:", what) }
