// Package server offers a catalog over MCP: one tool, and a resource for each command.
package server

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/catalog"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/wire/stdioguard"
)

const (
	// indexDelay lets the first requests run before the search index is built.
	indexDelay = 100 * time.Millisecond
	// watchInterval is the pause between looks at the folders. Looking costs one stat each, and unlike
	// a watch it also works for folders that do not exist yet and on network file systems.
	watchInterval = 500 * time.Millisecond
)

type server struct {
	catalog *catalog.Catalog
	mcp     *mcp.Server
}

// Run serves until in ends or ctx is done.
func Run(ctx context.Context, c *catalog.Catalog, in io.Reader, out io.Writer) error {
	s := &server{catalog: c}
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "cli-catalog-mcp", Title: "CLI catalog", Version: buildinfo.Version}, &mcp.ServerOptions{
		Instructions: "Call get_clis before assuming that a command is installed, to learn which copy of it runs, or to find a tool for a job.",
		Capabilities: &mcp.ServerCapabilities{
			Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{ListChanged: true},
		},
		CompletionHandler: s.complete,
		SetCacheable:      func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	s.addTool()
	s.addResources()

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { s.watch(ctx) })
	return stdioguard.Run(ctx, s.mcp, in, out)
}

// watch tells the client when commands come or go, and keeps the search index ready.
func (s *server) watch(ctx context.Context) {
	last, prepared := s.catalog.Installed(), false
	for pause := indexDelay; ; pause = watchInterval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if now := s.catalog.Installed(); now != last {
			last, prepared = now, false
			s.notifyListChanged()
		}
		if !prepared {
			s.catalog.Prepare()
			prepared = true
		}
	}
}
