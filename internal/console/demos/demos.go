// Package demos runs the demo servers inside the console. Each browser has its own, since they have state.
package demos

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/demo"
	"mcpscope/internal/demo/demoauth"
)

// The names of the demos, as in connect.Profile.Demo.
const (
	Plain = "plain"
	Apps  = "apps"  // an MCP App, and its broken variants
	OAuth = "oauth" // see also Broken
)

// Broken names the protected demo with the fault that a finding's code describes.
func Broken(code string) string { return OAuth + ":" + code }

// Fault returns the code of a demo's fault, if it has one, and whether it is a protected demo.
func Fault(name string) (code string, protected bool) {
	kind, code, _ := strings.Cut(name, ":")
	return code, kind == OAuth
}

// Host runs one browser's demos. The zero value is ready to use.
type Host struct {
	mu      sync.Mutex
	servers map[string]*http.Server
}

// URL returns a demo's endpoint, and starts it if need be.
func (h *Host) URL(name string) (string, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.servers == nil {
		h.servers = map[string]*http.Server{}
	}
	if h.servers[name] == nil {
		server, err := start(name)
		if err != nil {
			return "", err
		}
		h.servers[name] = server
	}
	return "http://" + h.servers[name].Addr + "/mcp", nil
}

func start(name string) (*http.Server, error) {
	handler, err := handlerOf(name)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the demo server: %w", err)
	}
	server := &http.Server{Addr: listener.Addr().String(), Handler: handler, ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }() // until Close
	return server, nil
}

func handlerOf(name string) (http.Handler, error) {
	if code, ok := Fault(name); ok {
		return demoauth.Handler(demoauth.Options{Break: code})
	}
	switch name {
	case Plain:
		return demo.Handler(), nil
	case Apps:
		return demo.HandlerFor(demo.NewAppsServer()), nil
	}
	return nil, fmt.Errorf("there is no demo named %q", name)
}

func (h *Host) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, server := range h.servers {
		server.Close()
	}
	clear(h.servers)
}
