// Package icon picks and fetches the icons of a server and of its items.
package icon

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/rawjson"
)

const (
	timeout  = 5 * time.Second
	maxIcons = 64
)

var errNoIcon = errors.New("there is no icon that may be shown")

// Cache is the icons of one server. A nil Cache has none.
type Cache struct {
	server *url.URL
	client *transport.Client

	mu     sync.Mutex
	images map[string][]byte // nil for one that could not be fetched
}

// NewCache returns the cache for the server at an address. For a process that is "", and client is nil.
func NewCache(address string, client *transport.Client) *Cache {
	server, _ := url.Parse(address) // it was parsed when the client was made
	return &Cache{server: server, client: client, images: map[string][]byte{}}
}

// Has reports whether a server's or an item's JSON has an icon that may be shown.
func (c *Cache) Has(owner rawjson.Value) bool { return c.source(owner) != "" }

// source returns the first icon that is no SVG, and is either inline or on the server's own origin. So a
// server cannot have third parties track its users.
func (c *Cache) source(owner rawjson.Value) string {
	if c == nil {
		return ""
	}
	for icon := range owner.Get("icons").Elements() {
		source := icon.Get("src").Text()
		if strings.Contains(icon.Get("mimeType").Text(), "svg") || strings.HasPrefix(source, "data:image/svg") || strings.HasSuffix(source, ".svg") {
			continue
		}
		if strings.HasPrefix(source, "data:image/") {
			return source
		}
		if u, err := url.Parse(source); err == nil && u.Host != "" && target.SameOrigin(u, c.server) {
			return source
		}
	}
	return ""
}

// Get returns the bytes of the icon that Has finds. They are fetched once, with no credentials.
func (c *Cache) Get(ctx context.Context, owner rawjson.Value) ([]byte, error) {
	source := c.source(owner)
	if _, data, inline := strings.Cut(source, ";base64,"); inline && strings.HasPrefix(source, "data:") {
		return base64.StdEncoding.DecodeString(data)
	}
	if !strings.HasPrefix(source, "http") {
		return nil, errNoIcon
	}
	c.mu.Lock()
	image, known := c.images[source]
	full := len(c.images) >= maxIcons
	c.mu.Unlock()
	if known {
		return image, nil
	}
	if full {
		return nil, errNoIcon
	}
	image, err := c.fetch(ctx, source)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.images[source] = image
	return image, err
}

func (c *Cache) fetch(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(transport.WithMetadataLimit(transport.WithoutRedirects(ctx)), timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return nil, err
	}
	return transport.ReadBody(resp)
}
