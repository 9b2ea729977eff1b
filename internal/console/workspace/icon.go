package workspace

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

const (
	iconPatience = 5 * time.Second
	maxIcons     = 64
)

var errNoIcon = errors.New("there is no icon that may be shown")

// IconSource returns the first of an item's icons that may be shown: no SVG, and either inline or
// on the server's own origin, so that a server cannot have third parties track its users.
func (c *Connection) IconSource(icons rawjson.Value) string {
	if c.Source != transcript.Live {
		return "" // nothing is fetched for a recording
	}
	for icon := range icons.Elements() {
		source := icon.Get("src").Text()
		if strings.Contains(icon.Get("mimeType").Text(), "svg") || strings.HasPrefix(source, "data:image/svg") || strings.HasSuffix(source, ".svg") {
			continue
		}
		if strings.HasPrefix(source, "data:image/") {
			return source
		}
		home, homeErr := url.Parse(c.Status().Profile.Target.URL)
		if u, err := url.Parse(source); err == nil && homeErr == nil && u.Host != "" && target.SameOrigin(u, home) {
			return source
		}
	}
	return ""
}

// Icon returns the bytes of the icon that IconSource picks. They are fetched once, with no credentials.
func (c *Connection) Icon(ctx context.Context, icons rawjson.Value) ([]byte, error) {
	source := c.IconSource(icons)
	if _, data, inline := strings.Cut(source, ";base64,"); inline && strings.HasPrefix(source, "data:") {
		return base64.StdEncoding.DecodeString(data)
	}
	c.mu.Lock()
	l := c.link
	image, known := l.icons[source]
	full := len(l.icons) >= maxIcons
	c.mu.Unlock()
	if known {
		return image, nil
	}
	if !strings.HasPrefix(source, "http") || full {
		return nil, errNoIcon
	}
	ctx, cancel := context.WithTimeout(transport.WithMetadataLimit(transport.WithoutRedirects(ctx)), iconPatience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, err
	}
	resp, err := l.conn.Options().HTTP.Do(req)
	if err == nil {
		image, err = transport.ReadBody(resp)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	l.icons[source] = image
	return image, err
}
