package workspace

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"mcpscope/internal/demo"
	"mcpscope/internal/demo/demoauth"
)

// PlainDemo is the Profile.Demo of the demo server with no authorization.
const PlainDemo = "plain"

// OAuthDemo is the Profile.Demo of the protected demo. A colon and a finding's code break that link.
const OAuthDemo = "oauth"

// demoServer is a demo that runs inside the console. Each browser has its own, since it has state.
type demoServer struct {
	url    string
	server *http.Server
}

// demoHandler returns the named demo.
func demoHandler(name string) (http.Handler, error) {
	if kind, code, _ := strings.Cut(name, ":"); kind == OAuthDemo {
		return demoauth.Handler(demoauth.Options{Break: code})
	}
	if name != PlainDemo {
		return nil, fmt.Errorf("there is no demo named %q", name)
	}
	return demo.Handler(), nil
}

// demoURL returns a demo's endpoint, and starts it if need be.
func (w *Workspace) demoURL(name string) (string, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if running := w.demos[name]; running != nil {
		return running.url, nil
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("starting the demo server: %w", err)
	}
	origin := "http://" + listener.Addr().String()
	handler, err := demoHandler(name)
	if err != nil {
		listener.Close()
		return "", err
	}
	d := &demoServer{url: origin + "/mcp", server: &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}}
	w.demos[name] = d
	// Serve returns when stopDemos closes the server.
	go func() { _ = d.server.Serve(listener) }()
	return d.url, nil
}

func (w *Workspace) stopDemos() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, d := range w.demos {
		d.server.Close()
	}
	clear(w.demos)
}
