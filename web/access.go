package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"
	"github.com/gorilla/sessions"

	"mcpscope/internal/console/workspace"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

// contentPolicy runs and loads nothing but our own files, whatever a server's text manages to put in a page.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func secureHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "same-origin")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// AllowedHost reports whether a request's Host is a loopback name or that of one of the addresses.
// Any other name may be an attacker's, made to resolve to this machine.
func AllowedHost(host string, addresses ...string) bool {
	host = hostName(host)
	if target.IsLoopback(host) {
		return true
	}
	if addr, _ := netip.ParseAddr(host); host == "" || addr.IsUnspecified() {
		return false
	}
	return slices.ContainsFunc(addresses, func(address string) bool { return hostName(address) == host })
}

// hostName returns an address without its port, in the form in which names are compared.
func hostName(address string) string {
	if h, _, err := net.SplitHostPort(address); err == nil {
		address = h
	}
	return strings.ToLower(strings.TrimSuffix(strings.Trim(address, "[]"), "."))
}

func (s *server) checkHost(next http.Handler) http.Handler {
	addresses := []string{s.Manager.Settings().Listen}
	if s.public != nil {
		addresses = append(addresses, s.public.Host)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !AllowedHost(r.Host, addresses...) {
			http.Error(w, fmt.Sprintf("mcpscope does not answer to the host %q. To reach it under that name, set public_url.", r.Host), http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *server) checkOrigin(next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	if s.public != nil {
		// A proxy may send another Host. The settings have checked the URL.
		_ = protection.AddTrustedOrigin(s.public.Scheme + "://" + s.public.Host)
	}
	return protection.Handler(next)
}

func (s *server) recoverer(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		defer func() {
			// The query is left out: it can hold the access token, or an authorization code.
			switch cause := recover(); cause {
			case nil:
				s.Manager.Log.Debug("request", "method", r.Method, "path", r.URL.Path, "took", time.Since(began))
			case http.ErrAbortHandler:
				panic(cause)
			default:
				s.Manager.Log.Error("a page failed", "path", r.URL.Path, "panic", cause, "stack", string(debug.Stack()))
				http.Error(w, "mcpscope has a bug here. Its log has the details.", http.StatusInternalServerError)
			}
		}()
		next.ServeHTTP(w, r)
	})
}

// cookieLife is the longest that browsers allow.
const cookieLife = 400 * 24 * time.Hour

func (s *server) setUpCookies() {
	// With the token in the key, changing the token ends all sessions.
	key := sha256.Sum256([]byte(s.CookieKey + "\x00" + s.Token))
	s.cookies = sessions.NewCookieStore(key[:])
	s.cookies.Options = &sessions.Options{Path: s.base + "/", HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: s.public != nil && s.public.Scheme == "https"}
	s.cookies.MaxAge(int(cookieLife.Seconds()))
	// Cookies ignore ports, so two consoles on one machine need two names.
	folder := sha256.Sum256([]byte(s.Manager.Settings().DataDir))
	s.cookieName = "mcpscope_" + hex.EncodeToString(folder[:4])
}

// isEmbedded reports whether a page of another origin has made the request for itself, and not by leading the user here.
// Such a request may carry the cookie, since another port of the same host is the same site.
func isEmbedded(r *http.Request) bool {
	site, destination := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Sec-Fetch-Dest")
	return (site == "same-site" || site == "cross-site") && destination != "" && destination != "document"
}

// authenticate returns the workspace of the request's session. If it is nil, the response has been written.
func (s *server) authenticate(w http.ResponseWriter, r *http.Request) *workspace.Workspace {
	if isEmbedded(r) {
		http.Error(w, "Another page cannot load or embed this console.", http.StatusForbidden)
		return nil
	}
	// A cookie that does not verify gives an empty session, which is all that the error says.
	session, _ := s.cookies.New(r, s.cookieName)
	owner, _ := session.Values["id"].(string)
	if owner != "" && s.Manager.SignedOut(r.Context(), owner) {
		owner = ""
	}
	query := r.URL.Query()
	offered := r.Method == http.MethodGet && strings.Trim(r.URL.Path, "/") == "" && query.Has("token")
	accepted := offered && subtle.ConstantTimeCompare([]byte(strings.TrimSpace(query.Get("token"))), []byte(s.Token)) == 1
	remembered := s.rememberedSession(r)
	if accepted {
		if owner == "" && remembered != "" && !s.Manager.SignedOut(r.Context(), remembered) {
			owner = remembered
		}
		if owner == "" {
			owner = transcript.NewID()
		}
		session.Values["id"] = owner
		if err := session.Save(r, w); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return nil
		}
	}
	if owner == "" {
		templ.Handler(views.Locked(offered), templ.WithStatus(http.StatusUnauthorized)).ServeHTTP(w, r)
		return nil
	}
	ws := s.Manager.Workspace(owner)
	if accepted || remembered != owner {
		s.rememberSession(w, ws)
	}
	ws.NoteSeen(r.Context(), browserName(r.UserAgent()))
	if offered {
		http.Redirect(w, r, views.Link(r.Context(), "/"), http.StatusSeeOther)
		return nil
	}
	return ws
}

func browserName(userAgent string) string {
	find := func(marks ...string) string {
		for i := 0; i < len(marks); i += 2 {
			if strings.Contains(userAgent, marks[i]) {
				return marks[i+1]
			}
		}
		return ""
	}
	name := find("Firefox/", "Firefox", "Edg/", "Edge", "Chrome/", "Chrome", "Safari/", "Safari", "curl/", "curl", "", "A program")
	return name + find("Windows", " on Windows", "Android", " on Android", "iPhone", " on iOS", "Mac OS", " on macOS", "Linux", " on Linux")
}
