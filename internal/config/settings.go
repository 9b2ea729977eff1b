// Package config holds mcpscope's settings, says where each came from, and keeps the data folder.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"mcpscope/internal/system/folders"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/limit"
)

// Settings are the values in force. config.sample.yaml describes each.
type Settings struct {
	ServerURL       string
	ProtocolVersion string      // "" for auto
	Transport       string      // "" for auto
	Headers         http.Header // for one origin only: connect with Config.For
	VerifyTLS       bool        // false holds for one origin only: connect with Config.For
	CACert          string      // paths are absolute
	ClientCert      string
	ClientKey       string
	SecretNames     []string

	Listen     string
	PublicURL  string // with no slash at the end
	AppsURL    string // an origin
	AllowHosts []string
	Token      string // "" unless set: see Config.AccessToken
	DataDir    string // may not exist yet: see Config.EnsureDataDir
	ShareTaps  bool
	// ShareRunCalls caps a visitor's load test or fuzz run. With 0 both are off.
	ShareRunCalls int
	LogLevel      slog.Level

	Limits limit.Limits
}

// Default returns the settings that hold when nothing is set.
func Default() Settings {
	return Settings{VerifyTLS: true, Listen: "127.0.0.1:9100", DataDir: folders.Data(), Limits: limit.Default()}
}

// Shared reports whether other machines can reach the console.
func (s Settings) Shared() bool {
	host, _, _ := net.SplitHostPort(s.Listen)
	ip, _ := netip.ParseAddr(host)
	return s.PublicURL != "" || !ip.IsLoopback() && !strings.EqualFold(host, "localhost")
}

// CheckListen reports settings with which the console cannot start, though other commands can.
func (c *Config) CheckListen() error {
	host, _, _ := net.SplitHostPort(c.Listen)
	if ip, _ := netip.ParseAddr(host); c.PublicURL == "" && (host == "" || ip.IsUnspecified()) {
		return &Error{c.Origin("listen"), "listen", errors.New(c.Listen +
			" listens on every address, so set public_url (or MCPSCOPE_PUBLIC_URL) to the URL that people will open, or listen on 127.0.0.1")}
	}
	if err := c.checkAppsURL(); err != nil {
		return &Error{c.Origin("apps_url"), "apps_url", err}
	}
	return nil
}

func (s Settings) checkAppsURL() error {
	// Both have been parsed before.
	apps, _ := url.Parse(s.AppsURL)
	public, _ := url.Parse(s.PublicURL)
	_, publicHost, _ := strings.Cut(target.Origin(public), "://")
	switch {
	case s.AppsURL == "":
	case apps.Host == publicHost || strings.EqualFold(apps.Host, s.Listen):
		return errors.New(apps.Host + " is the console's own address, and apps must run on another: use a second host name or port")
	case public.Scheme == "https" && apps.Scheme != "https":
		return errors.New("public_url is https, and browsers show no http frame in such a page: use https")
	}
	return nil
}

// Rank orders the sources of a setting. A higher one wins.
type Rank int

const (
	FromDefault Rank = iota
	FromFoundFile
	FromSavedFile // config.local.yaml
	FromNamedFile // --config
	FromVariable
	FromFlag
)

// Origin says where a value came from.
type Origin struct {
	Rank Rank
	Name string // the flag, variable or file
	Line int    // in a file
}

// String gives "default", "--listen", "MCPSCOPE_LISTEN" or "FILE:LINE".
func (o Origin) String() string {
	if o.Line > 0 {
		return fmt.Sprintf("%s:%d", o.Name, o.Line)
	}
	return cmp.Or(o.Name, "default")
}

// Error reports a wrong setting.
type Error struct {
	Origin Origin // empty for a value given to Save
	Key    string // "" for a fault in the file as a whole
	Err    error
}

func (e *Error) Error() string {
	text := e.Err.Error()
	if e.Key != "" && e.Origin.Rank != FromFlag {
		text = e.Key + ": " + text
	}
	if e.Origin.Name != "" {
		text = e.Origin.String() + ": " + text
	}
	return text
}

func (e *Error) Unwrap() error { return e.Err }
