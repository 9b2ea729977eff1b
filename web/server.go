// Package web serves the console: routes, access control, and handlers that parse a request, call
// the core, and render or redirect.
package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/gorilla/sessions"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/oauth/signin"
	"mcpscope/static"
	"mcpscope/views"
)

// Options configure the console.
type Options struct {
	Manager *workspace.Manager
	Token   string // earns a session
	// CookieKey signs the session cookie, together with Token.
	CookieKey string
	// StoreProblem says why the transcript is only in memory, if it is.
	StoreProblem error
	// Catalog is the command line of cli-catalog-mcp, if it is installed.
	Catalog string
}

type server struct {
	Options
	base       string   // the sub-path of public_url
	public     *url.URL // nil without public_url
	cookies    *sessions.CookieStore
	cookieName string
	seen       lastSeen
}

// New returns the console's handler.
func New(opts Options) http.Handler {
	s := &server{Options: opts}
	if address := opts.Manager.Settings().PublicURL; address != "" {
		// The settings have checked it.
		s.public, _ = url.Parse(address)
		s.base = s.public.EscapedPath()
	}
	s.setUpCookies()
	r := chi.NewRouter()
	r.Use(s.recoverer, s.checkHost, secureHeaders, s.checkOrigin)
	s.routes(r)
	return s.mounted(r)
}

func (s *server) routes(r chi.Router) {
	r.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	r.Get("/static/*", static.Handler().ServeHTTP)

	get := func(path string, h func(*visit) error) { r.Get(path, s.handle(h)) }
	post := func(path string, h func(*visit) error) { r.Post(path, s.handle(h)) }
	r.NotFound(s.handle(func(*visit) error { return errNoPage }))
	r.MethodNotAllowed(s.handle(func(*visit) error { return errWrongMethod }))

	get("/", (*visit).showHome)
	post("/connect", (*visit).connect)
	get("/events", (*visit).streamEvents)
	get("/alive", (*visit).stayAlive)
	get("/palette", (*visit).searchPalette)

	get("/c/{connection}", (*visit).showConnection)
	post("/c/{connection}/reconnect", (*visit).reconnect)
	post("/c/{connection}/disconnect", (*visit).disconnect)
	post("/c/{connection}/forget", (*visit).forget)
	post("/c/{connection}/roots", (*visit).saveRoots)
	get("/c/{connection}/icon", (*visit).serveIcon)

	const list = "/c/{connection}/{list:tools|resources|prompts}"
	get(list, (*visit).showWorkbench)
	post(list+"/refresh", (*visit).refreshList)
	post(list+"/complete", (*visit).complete)
	post("/c/{connection}/tools/call", (*visit).callTool)
	post("/c/{connection}/resources/read", (*visit).readResource)
	post("/c/{connection}/resources/subscribe", (*visit).subscribe)
	post("/c/{connection}/prompts/get", (*visit).getPrompt)

	get("/c/{connection}/calls/{call}", (*visit).showCall)
	post("/c/{connection}/calls/{call}/cancel", (*visit).cancelCall)
	post("/c/{connection}/calls/{call}/again", (*visit).repeatCall)
	get("/c/{connection}/calls/{call}/{part:request|response}", (*visit).downloadMessage)
	get("/c/{connection}/calls/{call}/content/{index}", (*visit).serveContent)
	post("/c/{connection}/questions/{question}", (*visit).answerQuestion)

	get("/c/{connection}/logs", (*visit).showLogs)
	post("/c/{connection}/logs/level", (*visit).setLogLevel)
	post("/c/{connection}/logs/clear", (*visit).clearLogs)
	get("/c/{connection}/raw", (*visit).showRaw)
	post("/c/{connection}/raw", (*visit).sendRaw)

	get("/c/{connection}/conformance", (*visit).showConformance)
	post("/c/{connection}/conformance", (*visit).startCheck)
	post("/c/{connection}/conformance/stop", (*visit).stopCheck)
	get("/c/{connection}/conformance/report.{format}", (*visit).downloadCheck)

	get("/c/{connection}/auth", (*visit).showAuth)
	post("/c/{connection}/auth/diagnose", (*visit).diagnose)
	post("/c/{connection}/auth/sign-in", (*visit).signIn)
	post("/c/{connection}/auth/step-up", (*visit).stepUp)
	get("/c/{connection}/auth/leave", (*visit).leaveForSignIn)
	post("/c/{connection}/auth/refresh", (*visit).refreshToken)
	post("/c/{connection}/auth/forget", (*visit).forgetToken)
	post("/c/{connection}/auth/demo", (*visit).breakDemo)
	r.Get(signin.CallbackPath, s.takeCallback)
	get(finishPath, (*visit).finishSignIn)
	r.Get(connect.ClientDocumentPath, s.serveClientDocument)

	get("/recordings", (*visit).showRecordings)
	post("/recordings", (*visit).importHAR)
	get("/c/{connection}/replay", (*visit).showReplay)
	post("/c/{connection}/replay", (*visit).startReplay)
	post("/c/{connection}/replay/confirm", (*visit).confirmReplay)
	post("/c/{connection}/replay/stop", (*visit).stopReplay)
	post("/c/{connection}/calls/{call}/save", (*visit).saveCall)
	get("/saved", (*visit).showSaved)
	get("/saved.har", (*visit).exportSaved)
	post("/saved/run", (*visit).runAllSaved)
	post("/saved/stop", (*visit).stopSaved)
	post("/saved/{saved}/run", (*visit).runSaved)
	post("/saved/{saved}/delete", (*visit).deleteSaved)

	get("/transcript", (*visit).showTranscript)
	get("/transcript.har", (*visit).exportHAR)
	get("/transcript.json", (*visit).exportJSON)
	get("/transcript/pane", (*visit).showPane)
	post("/transcript/clear", (*visit).clearTranscript)
	post("/transcript/trims", (*visit).dismissTrims)
	get("/transcript/{entry}", (*visit).showEntry)
	get("/transcript/{entry}/{part:request|response|events}", (*visit).downloadBody)

	get("/settings", (*visit).showSettings)
	post("/settings", (*visit).saveSettings)
	get("/sessions", (*visit).showSessions)
	post("/sessions/{session}/take", (*visit).takeSession)
	post("/sessions/{session}/delete", (*visit).deleteSession)
}

// mounted takes the sub-path off a request. A proxy may pass it on or not.
func (s *server) mounted(next http.Handler) http.Handler {
	stripped := http.StripPrefix(s.base, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(views.WithSite(r.Context(), views.Site{Base: s.base, Assets: static.Path()}))
		if rest, under := strings.CutPrefix(r.URL.Path, s.base); under && (rest == "" || rest[0] == '/') {
			stripped.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}
