package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/console/apps"
	"mcpscope/internal/mcp/app"
	"mcpscope/internal/target"
)

// Apps run in one of three places:
//
//   - On loopback, each app has a name of its own under .localhost, on the console's port. That is another site, so it gets
//     none of the console's cookies, and has its own storage.
//   - If the browser cannot reach those names, apps share a second port of 127.0.0.1.
//   - With the setting apps_url, they share that origin.
const (
	appHostPrefix = "mcp-app-"
	appHostSuffix = ".localhost"
	secondPorts   = "http://127.0.0.1:*"
)

func (s *server) isSandboxHost(host string) bool {
	name := hostName(host)
	return strings.HasPrefix(name, appHostPrefix) && strings.HasSuffix(name, appHostSuffix) || isHostOf(s.Manager.Settings().AppsURL, host)
}

// isHostOf reports whether a request's Host is that of an origin, which may be "".
func isHostOf(origin, host string) bool {
	scheme, _, found := strings.Cut(origin, "://")
	return found && origin == target.Origin(&url.URL{Scheme: scheme, Host: host})
}

// localOrigin returns an origin under .localhost, on the port that the browser uses, which a tunnel may have changed.
func (r *request) localOrigin(name string) string {
	port := (&url.URL{Host: r.req.Host}).Port()
	return target.Origin(&url.URL{Scheme: "http", Host: appHostPrefix + name + appHostSuffix + ":" + cmp.Or(port, "80")})
}

// frameOrigin returns where the page first looks for the sandbox.
func (r *request) frameOrigin() string {
	return cmp.Or(r.Manager.Settings().AppsURL, r.localOrigin("frame"))
}

// allowAppFrames widens the policy of a page on which an app may run.
func (r *request) allowAppFrames() {
	frames := r.frameOrigin()
	if r.Manager.Settings().AppsURL == "" {
		frames += " " + secondPorts
	}
	policy := strings.Replace(contentPolicy, "connect-src 'self'", "connect-src 'self' "+r.frameOrigin()+"/ready; frame-src "+frames, 1)
	r.w.Header().Set("Content-Security-Policy", policy)
}

// siteOf returns where an app with a URI runs. With secondPort the browser has not reached frameOrigin.
func (r *request) siteOf(secondPort bool) (func(uri string) apps.Site, error) {
	site := apps.Site{Console: r.ownOrigin().String(), Frame: r.frameOrigin()}
	site.App = site.Frame
	if r.Manager.Settings().AppsURL != "" {
		return func(string) apps.Site { return site }, nil
	}
	if secondPort {
		origin, err := r.secondOrigin()
		site.Frame, site.App = origin, origin
		return func(string) apps.Site { return site }, err
	}
	return func(uri string) apps.Site {
		// The name stays the same for one app, so that it finds its storage again, and no other app can work it out.
		name := hmac.New(sha256.New, []byte(r.CookieKey))
		fmt.Fprintf(name, "app %q %q %q", r.ws.Owner, r.conn.Status().AppOwner(), uri)
		site.App = r.localOrigin(hex.EncodeToString(name.Sum(nil)[:12]))
		return site
	}, nil
}

// ownOrigin returns the console's origin as the browser sees it. checkOrigin has refused any other Origin.
func (r *request) ownOrigin() *url.URL {
	u, err := url.Parse(r.req.Header.Get("Origin"))
	if err != nil || u.Host == "" {
		return &url.URL{Scheme: "http", Host: r.req.Host}
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host}
}

// listenForApps serves the sandbox on a port of its own, until the console stops.
func (s *server) listenForApps() (origin string, err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("no port could be opened for apps: %w", err)
	}
	server := &http.Server{Handler: s.sandbox(), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	s.Manager.AfterClose(func() { server.Close() })
	return "http://" + listener.Addr().String(), nil
}

// reachesConsole returns the test for the sources that include an address at which the console answers.
func (r *request) reachesConsole() func(app.Source) bool {
	host, port, _ := net.SplitHostPort(r.Manager.Settings().Listen)
	addresses, names := []*url.URL{r.ownOrigin()}, []string{host, "127.0.0.1", "localhost"}
	if r.public != nil {
		addresses, names = append(addresses, r.public), append(names, r.public.Hostname())
	}
	for _, name := range names {
		addresses = append(addresses, &url.URL{Scheme: "http", Host: net.JoinHostPort(name, port)})
	}
	return func(source app.Source) bool {
		return slices.ContainsFunc(addresses, func(u *url.URL) bool {
			return source.Reaches(u, func(name string) bool { return target.IsLoopback(u.Hostname()) && target.IsLoopback(name) })
		})
	}
}
