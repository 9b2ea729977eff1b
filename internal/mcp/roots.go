package mcp

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/wire/rawjson"
)

// Root is a folder in which a server may work.
type Root struct {
	URI  string `json:"uri"`
	Name string `json:"name,omitempty"`
}

// Roots returns the roots that roots/list is answered with.
func (c *Client) Roots() []Root {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.opts.Roots
}

// SetRoots replaces the roots, and tells the server where the revision has a way to.
func (c *Client) SetRoots(ctx context.Context, roots []Root) error {
	c.mu.Lock()
	c.opts.Roots = roots
	c.mu.Unlock()
	if c.revision().Stateless || !c.serves(MethodRoots) {
		return nil
	}
	return c.Notify(ctx, "notifications/roots/list_changed", nil)
}

const (
	rootsRequestTimeout = 500 * time.Millisecond // for the server to send roots/list
	rootsDelay          = 100 * time.Millisecond // for it to apply the answer
)

// AwaitRoots gives a server the time to ask for a fixed roots/list answer and act on it. Servers do
// that in the background after the handshake, so a call that follows at once would arrive too early.
func (c *Client) AwaitRoots(ctx context.Context) {
	if c.isGuest() || c.revision().Stateless || !c.opts.Answers[MethodRoots].Exists() {
		return
	}
	select {
	case <-c.rootsSent:
	case <-time.After(rootsRequestTimeout):
		return
	case <-ctx.Done():
		return
	}
	// Any reply shows that the server has read past the answer.
	_, _ = c.do(ctx, Request{Method: methodPing, Timeout: rootsRequestTimeout})
	transport.Sleep(ctx, rootsDelay)
}

func (c *Client) rootsResult() rawjson.Value {
	var roots []rawjson.Value
	for _, root := range c.Roots() {
		roots = append(roots, rawjson.Object(rawjson.M("uri", rawjson.String(root.URI)), rawjson.M("name", rawjson.Optional(root.Name))))
	}
	return rawjson.Object(rawjson.M("roots", rawjson.Array(roots...)))
}

// ParseRoots reads one root a line: a folder or a URI, optionally followed by " | " and a name.
func ParseRoots(text string) ([]Root, error) {
	var roots []Root
	for line := range strings.Lines(text) {
		where, name, _ := strings.Cut(line, " | ")
		root := Root{URI: shellwords.ExpandHome(strings.TrimSpace(where)), Name: strings.TrimSpace(name)}
		switch {
		case root.URI == "":
			continue
		case filepath.IsAbs(root.URI):
			root.URI = (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(root.URI), "/")}).String()
		case !strings.Contains(root.URI, "://"):
			return nil, fmt.Errorf("the root %q is neither an absolute path nor a URI", root.URI)
		}
		roots = append(roots, root)
	}
	return roots, nil
}

// FormatRoots is the reverse of ParseRoots.
func FormatRoots(roots []Root) string {
	lines := make([]string, len(roots))
	for i, root := range roots {
		lines[i] = strings.TrimSuffix(root.URI+" | "+root.Name, " | ")
	}
	return strings.Join(lines, "\n")
}
