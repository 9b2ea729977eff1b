package signin_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"mcpscope/internal/config"
	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/oauth/signin"
	"mcpscope/internal/oauth/vault"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// fixture is the protected demo, a data folder and an account.
type fixture struct {
	*testing.T
	*signin.Account
	server   *httptest.Server
	settings config.Settings
	conn     mcp.Options
	memory   *transcript.Memory

	mu        sync.Mutex
	seen      map[string][]url.Values // the parameters of each request to the authorization server, by path
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newFixture(t *testing.T, opts demoauth.Options) *fixture {
	handler, err := demoauth.Handler(opts)
	if err != nil {
		t.Fatal(err)
	}
	r := &fixture{T: t, settings: config.Settings{DataDir: t.TempDir()}, memory: &transcript.Memory{}, seen: map[string][]url.Values{}}
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_ = req.ParseForm()
		r.mu.Lock()
		r.seen[req.URL.Path] = append(r.seen[req.URL.Path], req.Form)
		intercept := r.intercept
		r.mu.Unlock()
		if intercept == nil || !intercept(w, req) {
			handler.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(r.server.Close)
	address, recorder := r.server.URL+"/mcp", transcript.NewRecorder(r.memory, transcript.RecorderOptions{})
	client, err := transport.NewClient(transport.ClientOptions{Home: address, Limits: limit.Default(), Recorder: recorder})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	r.conn = mcp.Options{Target: target.Target{URL: address}, Limits: limit.Default(), HTTP: client, Recorder: recorder}
	r.Account = r.anotherProcess()
	return r
}

func (r *fixture) anotherProcess() *signin.Account {
	return signin.NewAccount(r.conn, vault.Open(r.settings, ""))
}

func (r *fixture) serve(intercept func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

func (r *fixture) asked(endpoint string) []url.Values {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.seen["/auth/"+endpoint]
}

// callback returns the query with which the authorization server sends a browser back.
func (r *fixture) callback(attempt *signin.Attempt) url.Values {
	r.Helper()
	req, _ := http.NewRequest(http.MethodGet, attempt.URL, nil)
	resp, err := r.server.Client().Transport.RoundTrip(req)
	if err != nil {
		r.Fatal(err)
	}
	defer resp.Body.Close()
	back, err := resp.Location()
	if err != nil {
		r.Fatal(resp.Status, err)
	}
	return back.Query()
}

func (r *fixture) begin(c signin.Choices) *signin.Attempt {
	r.Helper()
	attempt, err := r.Begin(r.Context(), signin.Request{Choices: c, RedirectURI: "http://127.0.0.1:1/oauth/callback"})
	if err != nil {
		r.Fatal(err)
	}
	return attempt
}

func (r *fixture) signIn(c signin.Choices) *signin.Grant {
	r.Helper()
	attempt := r.begin(c)
	if attempt.URL != "" {
		if err := attempt.Finish(r.Context(), r.callback(attempt)); err != nil {
			r.Fatal(err)
		}
	}
	return attempt.Grant()
}

// inTerminal signs in as the command line does, on a free port.
func (r *fixture) inTerminal(c signin.Choices, refusal *oauth.Answer) error {
	c.Redirect = "127.0.0.1:0"
	_, err := r.SignIn(r.Context(), c, signin.Terminal{Refusal: refusal, OpenURL: func(attempt *signin.Attempt) {
		if resp, err := http.Get(attempt.URL); err == nil {
			resp.Body.Close()
		}
	}})
	return err
}

func (r *fixture) call(account *signin.Account, tool string) error {
	opts := r.conn
	opts.Auth = account
	client, err := mcp.Connect(r.Context(), opts)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Do(r.Context(), mcp.CallTool(tool, rawjson.Object()))
	return err
}

func codeOf(err error) string {
	if fault, ok := errors.AsType[*oauth.Fault](err); ok {
		return fault.Code
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
