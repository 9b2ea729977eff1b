// Package web serves the console: routes, access control, and handlers that parse a request, call
// the core, and render or redirect.
package web

import (
	"net/http"
	"net/url"
	"strings"
	"sync"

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
	// secondOrigin opens the second port for apps, the first time that a browser needs it.
	secondOrigin func() (string, error)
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
	s.secondOrigin = sync.OnceValues(s.listenForApps)
	r := chi.NewRouter()
	r.Use(s.recoverer, s.checkHost, secureHeaders, s.checkOrigin)
	s.routes(r)
	return s.sandboxed(s.mounted(r))
}

func (s *server) routes(r chi.Router) {
	r.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("ok\n")) })
	r.Get("/static/*", static.Handler().ServeHTTP)

	get := func(path string, h func(*request) error) { r.Get(path, s.handle(h)) }
	post := func(path string, h func(*request) error) { r.Post(path, s.handle(h)) }
	r.NotFound(s.handle(func(*request) error { return errNoPage }))
	r.MethodNotAllowed(s.handle(func(*request) error { return errWrongMethod }))

	get("/", (*request).showHome)
	post("/connect", (*request).connect)
	get("/events", (*request).streamEvents)
	get("/alive", (*request).keepAlive)
	get("/palette", (*request).searchPalette)

	get("/servers", managing((*request).showServers))
	post("/servers", managing((*request).saveServers))
	get("/servers/new", managing((*request).newServer))
	get("/servers/edit", managing((*request).editServer))
	post("/servers/paste", managing((*request).readSnippet))
	get("/servers/remove", managing((*request).askToRemoveServer))
	post("/servers/remove", managing((*request).removeServer))
	get("/c/{connection}/save-server", managing((*request).newServerFromConnection))

	get("/c/{connection}", (*request).showConnection)
	post("/c/{connection}/reconnect", (*request).reconnect)
	post("/c/{connection}/disconnect", (*request).disconnect)
	get("/c/{connection}/forget", (*request).askToForget)
	post("/c/{connection}/forget", (*request).forget)
	post("/c/{connection}/roots", (*request).saveRoots)
	get("/c/{connection}/icon", (*request).serveIcon)

	const list = "/c/{connection}/{list:tools|resources|prompts}"
	get(list, (*request).showWorkbench)
	post(list+"/refresh", (*request).refreshList)
	post(list+"/complete", (*request).complete)
	post("/c/{connection}/tools/call", (*request).callTool)
	post("/c/{connection}/resources/read", (*request).readResource)
	post("/c/{connection}/resources/subscribe", (*request).subscribe)
	post("/c/{connection}/prompts/get", (*request).getPrompt)

	get("/c/{connection}/calls/{call}", (*request).showCall)
	post("/c/{connection}/calls/{call}/cancel", (*request).cancelCall)
	post("/c/{connection}/calls/{call}/again", withCall((*request).repeatCall))
	get("/c/{connection}/calls/{call}/{part:request|response}", withCall((*request).downloadMessage))
	get("/c/{connection}/calls/{call}/content/{index}", withCall((*request).serveContent))
	get("/c/{connection}/calls/{call}/viewer", withCall((*request).showViewer))
	get("/c/{connection}/calls/{call}/children", withCall((*request).showTreeChildren))
	get("/c/{connection}/calls/{call}/value", withCall((*request).downloadValue))
	get("/c/{connection}/calls/{call}/log", withCall((*request).showCallLog))
	r.Post("/c/{connection}/calls/{call}/app", s.handleUpload(withCall((*request).startApp)))
	get("/apps/{run}", (*request).showAppRun)
	r.Post("/apps/{run}", s.handleUpload((*request).exchangeWithApp))
	get("/compare", (*request).showComparison)
	post("/c/{connection}/restart", (*request).restart)
	post("/c/{connection}/restart/answer", (*request).answerRestart)
	post("/c/{connection}/restart/cancel", (*request).cancelRestart)
	post("/c/{connection}/watch", (*request).watchFolder)
	post("/c/{connection}/watch/stop", (*request).stopWatching)
	get("/c/{connection}/calls/{call}/report", withCall((*request).showCallReport))
	get("/c/{connection}/calls/{call}/report.{format}", withCall((*request).showCallReport))
	post("/c/{connection}/questions/{question}", (*request).answerQuestion)

	get("/c/{connection}/logs", (*request).showLogs)
	post("/c/{connection}/logs/level", (*request).setLogLevel)
	get("/c/{connection}/logs/clear", (*request).askToClearLogs)
	post("/c/{connection}/logs/clear", (*request).clearLogs)
	get("/c/{connection}/raw", (*request).showRaw)
	post("/c/{connection}/raw", (*request).sendRaw)

	get("/c/{connection}/conformance", (*request).showConformance)
	post("/c/{connection}/conformance", (*request).startCheck)
	post("/c/{connection}/conformance/stop", (*request).stopCheck)
	get("/c/{connection}/conformance/report.{format}", (*request).downloadCheck)

	get("/c/{connection}/load", (*request).showLoad)
	post("/c/{connection}/load", (*request).startLoad)
	post("/c/{connection}/load/stop", (*request).stopLoad)
	get("/c/{connection}/load/report.{format}", (*request).downloadLoad)

	get("/doctor", (*request).showConfigDoctor)
	post("/c/{connection}/connect-as", (*request).connectAsClient)
	get("/c/{connection}/doctor", (*request).showDoctor)
	post("/c/{connection}/doctor", (*request).startDoctor)
	post("/c/{connection}/doctor/stop", (*request).stopDoctor)
	get("/c/{connection}/doctor/report.{format}", (*request).downloadDoctor)

	get("/c/{connection}/tests", live((*request).showTests))
	post("/c/{connection}/tests", live((*request).runTests))
	post("/c/{connection}/tests/stop", (*request).stopTests)
	get("/c/{connection}/tests/report.{format}", (*request).downloadTestReport)
	get("/c/{connection}/calls/{call}/test", withCall((*request).showNewTest))
	post("/c/{connection}/calls/{call}/test", withCall((*request).saveTest))
	get("/test-files/{server}", (*request).downloadTestFile)
	get("/test-files/{server}/delete", (*request).askToDeleteTestFile)
	post("/test-files/{server}/delete", (*request).deleteTestFile)

	get("/c/{connection}/fuzz", live((*request).showFuzz))
	post("/c/{connection}/fuzz", live((*request).startFuzz))
	post("/c/{connection}/fuzz/stop", (*request).stopFuzz)
	get("/c/{connection}/fuzz/report.{format}", (*request).downloadFuzz)
	get("/c/{connection}/fuzz/tests/{file}", (*request).downloadFuzzTest)
	post("/c/{connection}/fuzz/tests/{file}", (*request).addFuzzTest)

	get("/c/{connection}/auth", (*request).showAuth)
	post("/c/{connection}/auth/diagnose", (*request).diagnose)
	post("/c/{connection}/auth/sign-in", (*request).signIn)
	post("/c/{connection}/auth/step-up", (*request).stepUp)
	get("/c/{connection}/auth/leave", (*request).leaveForSignIn)
	post("/c/{connection}/auth/refresh", (*request).refreshToken)
	get("/c/{connection}/auth/forget", (*request).askToForgetToken)
	post("/c/{connection}/auth/forget", (*request).forgetToken)
	post("/c/{connection}/auth/demo", (*request).breakDemo)
	r.Get(signin.CallbackPath, s.takeCallback)
	get(finishPath, (*request).finishSignIn)
	r.Get(connect.ClientDocumentPath, s.serveClientDocument)

	get("/recordings", (*request).showRecordings)
	r.Post("/recordings", s.handleUpload((*request).importHAR))
	get("/c/{connection}/replay", (*request).showReplay)
	post("/c/{connection}/replay", (*request).startReplay)
	post("/c/{connection}/replay/confirm", (*request).confirmReplay)
	post("/c/{connection}/replay/stop", (*request).stopReplay)
	post("/c/{connection}/calls/{call}/save", (*request).saveCall)
	get("/saved", (*request).showSaved)
	get("/saved.har", (*request).exportSaved)
	get("/saved.yaml", (*request).exportSavedAsTests)
	post("/saved/run", (*request).runAllSaved)
	post("/saved/stop", (*request).stopSaved)
	get("/saved/{saved}", (*request).showSavedCall)
	post("/saved/{saved}/ignore", (*request).ignoreField)
	post("/saved/{saved}/unignore", (*request).stopIgnoringField)
	get("/saved/{saved}/accept", (*request).askToAcceptReply)
	post("/saved/{saved}/accept", (*request).acceptReply)
	post("/saved/{saved}/run", (*request).runSaved)
	get("/saved/{saved}/delete", (*request).askToDeleteSaved)
	post("/saved/{saved}/delete", (*request).deleteSaved)

	get("/transcript", (*request).showTranscript)
	get("/transcript.har", (*request).exportHAR)
	get("/transcript.json", (*request).exportJSON)
	get("/transcript/pane", (*request).showPane)
	get("/transcript/report", (*request).showSelectionReport)
	get("/transcript/report.{format}", (*request).showSelectionReport)
	get("/transcript/clear", (*request).askToClear)
	post("/transcript/clear", (*request).clearTranscript)
	post("/transcript/trims", (*request).dismissTrims)
	get("/transcript/{entry}", (*request).showEntry)
	get("/transcript/{entry}/{part:request|response|events}", (*request).downloadBody)

	get("/settings", (*request).showSettings)
	post("/settings", (*request).saveSettings)
	get("/sessions", (*request).showSessions)
	post("/sessions/{session}/take", (*request).takeSession)
	get("/sessions/{session}/delete", (*request).askToDeleteSession)
	post("/sessions/{session}/delete", (*request).deleteSession)
	post("/sessions/recover", (*request).recoverSession)
	get("/sign-out", (*request).askToSignOut)
	post("/sign-out", (*request).signOut)
}

// mounted takes the sub-path off a request. A proxy may pass it on or not.
func (s *server) mounted(next http.Handler) http.Handler {
	stripped := http.StripPrefix(s.base, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r = r.WithContext(views.WithBase(r.Context(), s.base))
		if rest, under := strings.CutPrefix(r.URL.Path, s.base); under && (rest == "" || rest[0] == '/') {
			stripped.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}
