package connect_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
)

const withSessions = "2025-11-25"

func TestCloseEndsTheSessionOfEveryClient(t *testing.T) {
	s := serveDemo(t)
	c := connecttest.To(t, at(s.URL))
	if s.count("") > 0 {
		t.Error("Prepare sent a request")
	}
	first := open(t, c, connect.ClientOptions{Revision: withSessions})
	open(t, c, connect.ClientOptions{Revision: withSessions})
	open(t, c, connect.ClientOptions{Revision: withSessions}).Close()
	c.Close()
	c.Close()
	if got := s.count(http.MethodDelete); got != 3 {
		t.Errorf("%d sessions were ended, want 3", got)
	}
	if _, err := first.Do(t.Context(), mcp.Request{Method: "ping"}); transport.KindOf(err) != transport.Closed {
		t.Errorf("a request after Close: %v", err)
	}
	sent := s.count("")
	if _, err := c.Open(t.Context(), connect.ClientOptions{}); !errors.Is(err, connect.ErrClosed) || s.count("") != sent {
		t.Errorf("Open after Close: %v", err)
	}
}

func TestAClientThatOpensDuringCloseIsClosedToo(t *testing.T) {
	var c *connect.Connection
	demo := serveDemo(t)
	s := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			c.Close()
		}
		http.Redirect(w, r, demo.URL, http.StatusTemporaryRedirect)
	}))
	c = connecttest.To(t, at(s.URL))
	if _, err := c.Open(t.Context(), connect.ClientOptions{Revision: withSessions}); !errors.Is(err, connect.ErrClosed) || demo.count(http.MethodDelete) != 1 {
		t.Errorf("%v, and %d sessions were ended", err, demo.count(http.MethodDelete))
	}
}

func TestAMinimalClientLeavesOutTheProfilesChoices(t *testing.T) {
	p := at(serveDemo(t).URL)
	p.Revision, p.Without = withSessions, []mcp.Capability{mcp.SamplingCapability}
	c := connecttest.To(t, p)
	for _, minimal := range []bool{false, true} {
		info := open(t, c, connect.ClientOptions{Minimal: minimal, Ask: refuse}).Info()
		if info.Advertised.Get("sampling").Exists() != minimal || info.ProtocolVersion != withSessions {
			t.Errorf("minimal %t: %s in %s", minimal, info.Advertised, info.ProtocolVersion)
		}
	}
}

func TestEntriesBelongToThePolicysUserAndHoldNoSecret(t *testing.T) {
	p, memory := at(serveDemo(t).URL+"?tenant=marked-by-the-user&api_key=in-the-query"), &transcript.Memory{}
	p.Target.Header, p.Hidden = http.Header{"Authorization": {"Bearer typed-token"}}, []string{"marked-by-the-user"}
	open(t, connecttest.Prepare(t, browser(load(t, "")), p, connect.Output{ID: "c1", Sink: memory}), connect.ClientOptions{})
	for _, secret := range []string{"marked-by-the-user", "in-the-query", "typed-token"} {
		if strings.Contains(exported(t, memory), secret) {
			t.Errorf("the transcript holds %q", secret)
		}
	}
	if e := memory.Entries()[0]; e.Owner != "session" || e.Connection != "c1" {
		t.Errorf("owner %q, connection %q", e.Owner, e.Connection)
	}
}

func TestStderrArrivesWithItsSecretsMasked(t *testing.T) {
	lines := make(chan string, 10)
	p := connect.Profile{Revision: withSessions, Hidden: []string{"a-long-secret"},
		Target: target.Target{Command: []string{"sh", "-c", "echo key is $VALUE >&2"}, Env: map[string]string{"VALUE": "a-long-secret"}}}
	c := connecttest.Prepare(t, connect.ForCommandLine(load(t, "")), p, connect.Output{Stderr: func(line string) { lines <- line }})
	if _, err := c.Open(t.Context(), connect.ClientOptions{}); transport.KindOf(err) != transport.Exited {
		t.Fatal(err)
	}
	if line := <-lines; line != "key is ***" {
		t.Error(line)
	}
}

func TestSavedHeadersGoOnlyToTheOriginOfServerURL(t *testing.T) {
	own, other := serveDemo(t), serveDemo(t)
	policy := connect.ForCommandLine(load(t, "server_url: %s\nheaders: {X-Key: saved}", own.URL))
	for _, s := range []*server{own, other} {
		open(t, connecttest.Prepare(t, policy, at(s.URL), connect.Output{}), connect.ClientOptions{})
		if s.got("X-Key", "saved") != (s == own) {
			t.Errorf("%s: sent is %t", s.URL, s != own)
		}
	}
}

func TestCredentialsDoNotFollowARedirectToAnotherOrigin(t *testing.T) {
	other := serveDemo(t)
	own := serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	p := at(own.URL)
	p.Target.Header = http.Header{"X-Key": {"typed"}}
	open(t, connecttest.To(t, p), connect.ClientOptions{})
	if !own.got("X-Key", "typed") || other.got("X-Key", "typed") {
		t.Errorf("sent to its origin: %t, to the other: %t", own.got("X-Key", "typed"), other.got("X-Key", "typed"))
	}
}
