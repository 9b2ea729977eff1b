package web

import (
	"fmt"
	"net/http"
	"strings"

	"mcpscope/internal/console/apps"
	"mcpscope/static"
	"mcpscope/views"
)

// sandboxed sends the requests for the origins of apps to the sandbox, so that they never reach a route of the console.
func (s *server) sandboxed(console http.Handler) http.Handler {
	sandbox := s.sandbox()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.isSandboxHost(r.Host) {
			sandbox.ServeHTTP(w, r)
		} else {
			console.ServeHTTP(w, r)
		}
	})
}

// sandbox serves an app, and the frame between it and the console's page. It reads no cookie: a run's ticket is the key.
func (s *server) sandbox() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.WriteHeader(http.StatusNoContent)
	})
	for _, name := range []string{views.AppFrameScript, apps.ProbeScript} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
			_, _ = w.Write(static.File(name))
		})
	}
	mux.HandleFunc("GET /frame/{ticket}", s.withRun(func(site apps.Site) string { return site.Frame }, s.serveAppFrame))
	mux.HandleFunc("GET /app/{ticket}", s.withRun(func(site apps.Site) string { return site.App }, serveApp))
	return s.recoverer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "strict-origin")
		h.Set("Cache-Control", "no-store")
		h.Set("Origin-Agent-Cluster", "?1") // for a process apart from the console's, also on the same site
		h.Set("X-DNS-Prefetch-Control", "off")
		mux.ServeHTTP(w, r)
	}))
}

// withRun serves a run's page only at the origin that it has, and only into a frame.
func (s *server) withRun(originOf func(apps.Site) string, serve func(http.ResponseWriter, *http.Request, *apps.Run)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		run := s.Manager.AppWithTicket(r.PathValue("ticket"))
		if run == nil || !isHostOf(originOf(run.Site()), r.Host) || r.Header.Get("Sec-Fetch-Dest") == "document" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		serve(w, r, run)
	}
}

func (s *server) serveAppFrame(w http.ResponseWriter, r *http.Request, run *apps.Run) {
	site, limits := run.Site(), s.Manager.Settings().Limits
	frame := views.AppFrame{Console: site.Console, Source: site.App + "/app/" + run.Ticket, Sandbox: sandboxFlags(site), Allow: allowedFeatures(run),
		MessageBytes: limits.AppMessageBytes}
	frame.BurstMessages, frame.BurstBytes = apps.Burst(limits)
	// frame-src also keeps the app from taking its own frame elsewhere.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; frame-src "+frame.Source)
	_ = views.AppFramePage(frame).Render(r.Context(), w)
}

func serveApp(w http.ResponseWriter, r *http.Request, run *apps.Run) {
	document := run.Document()
	if document == nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Security-Policy", fmt.Sprintf("%s; sandbox %s", document.Policy.Header(), sandboxFlags(run.Site())))
	_, _ = w.Write(document.HTML)
}

// sandboxFlags lets an app keep its origin only if no other app has it.
func sandboxFlags(site apps.Site) string {
	if site.IsShared() {
		return "allow-scripts allow-forms"
	}
	return "allow-scripts allow-forms allow-same-origin"
}

// allowedFeatures returns the allow attribute for the frames around an app.
func allowedFeatures(run *apps.Run) string {
	var features []string
	for _, p := range run.Status().Granted {
		features = append(features, p.Feature+" *")
	}
	return strings.Join(features, "; ")
}
