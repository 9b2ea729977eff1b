// Command mcpscope is a console, a shell and a checker for debugging MCP servers.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"mcpscope/internal/cli/relay"
	"mcpscope/internal/cli/shortcut"
	"mcpscope/internal/system/memory"
)

func main() { os.Exit(run()) }

func run() int {
	memory.Conserve()
	// A server has a process group of its own, which a closing terminal does not reach.
	ctx, stop := signal.NotifyContext(context.Background(), relay.EndingSignals()...)
	defer stop()
	// If something blocks the exit, such as a full pipe, a later signal ends the process.
	context.AfterFunc(ctx, func() { time.AfterFunc(relay.ExitTimeout, stop) })
	// By default, a closed stdout would kill us before a server's process is ended and --har is saved.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}
	root := a.root(os.Args[1:])
	if shortcut.Err != nil {
		a.json = asksForJSON(a.args)
		return a.exit(shortcut.Err)
	}
	return a.exit(a.execute(ctx, root))
}
