package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"syscall"
	"time"

	"mcpscope/web"
)

// wsaAddressInUse is Windows' number for EADDRINUSE.
const wsaAddressInUse = syscall.Errno(10048)

func listen(address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, wsaAddressInUse) {
		return nil, fmt.Errorf("the port of %s is in use, perhaps by another mcpscope: stop that program, or choose another with --listen", address)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q, which should look like 127.0.0.1:9100: %w", address, err)
	}
	return listener, nil
}

// shutdownGrace is how long requests may finish after a signal.
const shutdownGrace = 3 * time.Second

// serveHTTP serves until ctx ends. Requests' contexts end with it, which closes their streams.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// listenLocally listens on loopback only. A port alone means that port on 127.0.0.1.
func listenLocally(address string) (net.Listener, error) {
	if _, err := strconv.Atoi(address); err == nil {
		address = ":" + address
	}
	if host, port, err := net.SplitHostPort(address); err == nil && host == "" {
		address = net.JoinHostPort("127.0.0.1", port)
	} else if err == nil && !web.AllowedHost(host) {
		return nil, fmt.Errorf("--listen: %s is not a loopback address, and anyone who reached it could use it without signing in; try 127.0.0.1:%s", host, port)
	}
	return listen(address)
}

// guardLocal refuses a Host that is not a loopback name. With checkOrigin it also refuses the pages of other sites.
func guardLocal(next http.Handler, checkOrigin bool) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !web.AllowedHost(r.Host) {
			http.Error(w, fmt.Sprintf("mcpscope does not answer to the host %q. Use 127.0.0.1 or localhost.", r.Host), http.StatusForbidden)
			return
		}
		if checkOrigin && !isLocalPage(r) {
			http.Error(w, "mcpscope does not answer the pages of other sites.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func isLocalPage(r *http.Request) bool {
	if r.Header.Get("Origin") == "" {
		return r.Header.Get("Sec-Fetch-Site") != "cross-site"
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && web.AllowedHost(origin.Host)
}
