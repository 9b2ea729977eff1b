package main

import (
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"mcpscope/web"
)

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
