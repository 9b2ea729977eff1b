package oauth_test

import (
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// setup is a merge patch on a healthy server, with the verdict that it should get.
type setup struct {
	Name                 string
	Patch, Claims        rawjson.Value
	Flags                []string
	Fail, Warn, Mentions string
}

func setups(t testing.TB) (healthy rawjson.Value, cases []setup) {
	t.Helper()
	text, err := os.ReadFile("testdata/setups.json")
	if err != nil {
		t.Fatal(err)
	}
	var file struct {
		Healthy rawjson.Value
		Cases   []setup
	}
	if err := json.Unmarshal(text, &file); err != nil {
		t.Fatal(err)
	}
	return file.Healthy, file.Cases
}

func merge(base, patch rawjson.Value) rawjson.Value {
	if !patch.IsObject() {
		return patch
	}
	if !base.IsObject() {
		base = rawjson.Object()
	}
	for key, value := range patch.Members() {
		if value.IsNull() {
			base = base.With(key, nil)
		} else {
			base = base.With(key, merge(base.Get(key), value))
		}
	}
	return base
}

// site serves a setup, and notes what it is asked. A route with "hang" never answers.
type site struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func serve(t testing.TB, patch string) *site {
	healthy, _ := setups(t)
	routes, s := merge(healthy, rawjson.Value(patch)), &site{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.asked = append(s.asked, r.Method+" "+r.URL.Path)
		s.mu.Unlock()
		route := rawjson.Value(strings.ReplaceAll(routes.Get(r.URL.Path).String(), "{base}", "http://"+r.Host))
		if len(route) == 0 {
			http.NotFound(w, r)
			return
		}
		if route.Get("hang").Exists() {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		body := route.Get("body").Text()
		if document := route.Get("json"); document.Exists() {
			body = document.String()
			w.Header().Set("Content-Type", "application/json")
		}
		for name, value := range route.Get("headers").Members() {
			w.Header()[name] = value.Texts()
			if value.IsString() {
				w.Header()[name] = []string{value.Text()}
			}
		}
		if status, ok := route.Get("status").Int(); ok {
			w.WriteHeader(int(status))
		}
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *site) requests() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.asked, "\n")
}

func connection(t testing.TB, address string) (mcp.Options, *transcript.Memory) {
	t.Helper()
	memory := &transcript.Memory{}
	recorder := transcript.NewRecorder(memory, transcript.RecorderOptions{})
	client, err := transport.NewClient(transport.ClientOptions{Home: address, Limits: limit.Default(), Recorder: recorder})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return mcp.Options{Target: target.Target{URL: address, Header: http.Header{}}, Limits: limit.Default(), Recorder: recorder, HTTP: client}, memory
}

func jwt(claims string) string {
	return "eyJhbGciOiJub25lIn0." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func (c setup) diagnose(t *testing.T) (*finding.Report, *transcript.Memory) {
	s := serve(t, c.Patch.String())
	conn, memory := connection(t, s.URL+"/mcp")
	if c.Claims.Exists() {
		conn.Target.Header.Set("Authorization", "Bearer "+jwt(strings.ReplaceAll(c.Claims.String(), "{base}", s.URL)))
	}
	return oauth.Diagnose(t.Context(), oauth.Options{Connection: conn, Register: len(c.Flags) > 0, RedirectURI: "http://127.0.0.1/callback"}), memory
}

func (c setup) check(t *testing.T, report *finding.Report) {
	t.Helper()
	var text strings.Builder
	_ = report.Write(&text, finding.Text, finding.Options{})
	want, code := finding.Pass, ""
	if c.Warn != "" {
		want, code = finding.Warn, c.Warn
	}
	if c.Fail != "" {
		want, code = finding.Fail, c.Fail
	}
	if report.Overall != want || report.RootCause != c.Fail {
		t.Fatalf("want %s %s, got:\n%s", want, code, &text)
	}
	for _, f := range report.Findings {
		if f.Code == code && f.Status == want {
			if !strings.Contains(f.Detail+f.Fix+strings.Join(f.Notes, " "), c.Mentions) || len(f.Entries) == 0 || f.Fix == "" || f.Spec == "" {
				t.Errorf("the finding lacks %q, evidence, a fix or a link:\n%s", c.Mentions, &text)
			}
			return
		}
	}
	if code != "" {
		t.Errorf("no %s:\n%s", code, &text)
	}
}
