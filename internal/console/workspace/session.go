package workspace

import (
	"context"

	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
)

// SetRoots replaces the roots, now and for a reconnect.
func (c *Connection) SetRoots(ctx context.Context, roots []mcp.Root) error {
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	c.Update(func(p *connect.Profile) { p.Roots = roots })
	return client.SetRoots(ctx, roots)
}

// SetLogLevel asks the server for a level, now and after a reconnect.
func (c *Connection) SetLogLevel(ctx context.Context, level string) error {
	client, err := c.Client(ctx)
	if err != nil {
		return err
	}
	if err := client.SetLogLevel(ctx, level); err != nil {
		return err
	}
	c.Update(func(p *connect.Profile) { p.LogLevel = level })
	return nil
}
