package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/console/demos"
	"mcpscope/internal/console/feed"
	"mcpscope/internal/console/history"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/demo"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var (
	plainDemo = connect.Profile{Demo: demos.Plain}
	echo      = mcp.CallTool("echo", []byte(`{"message":"hi"}`))
)

// managers returns a function that starts a console. All of them use one store.
func managers(t *testing.T, settings *config.Config) func() *workspace.Manager {
	s := must(store.OpenMemory(store.Options{}))
	t.Cleanup(func() { s.Close() })
	return func() *workspace.Manager {
		m := workspace.NewManager(workspace.Options{Settings: settings, Store: s, Log: slog.New(slog.DiscardHandler)})
		t.Cleanup(m.Close)
		return m
	}
}

func browser(t *testing.T) *workspace.Workspace {
	return managers(t, connecttest.Settings(t))().Workspace("browser")
}

func serve(t *testing.T, handler http.Handler) connect.Profile {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return connect.Profile{Target: target.Target{URL: server.URL}}
}

// called returns the id of a call that has ended.
func called(t *testing.T, c *workspace.Connection) string {
	call := must(c.StartCall(t.Context(), echo, nil))
	<-call.Done()
	return call.ID
}

func TestOneCheckRunsAtATimeAndEndsWithItsConnection(t *testing.T) {
	silent := serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	w := browser(t)
	first, second := must(w.Connect(silent)), must(w.Connect(silent))
	if err := first.StartCheck(nil); err != nil || !first.Check.Status(t.Context()).Running {
		t.Fatalf("the check is not running: %v", err)
	}
	if err := second.StartCheck(nil); !errors.Is(err, runs.ErrChecking) {
		t.Errorf("a second check: %v", err)
	}
	first.Disconnect()
	if check := first.Check.Status(t.Context()); check.Running || !check.Report.Stopped {
		t.Errorf("after the disconnect: %+v", check)
	}
	if err := first.StartCheck(nil); !errors.Is(err, workspace.ErrNotOpen) {
		t.Errorf("a check of an ended connection: %v", err)
	}
}

func TestADisconnectCancelsTheCallsAndClosesTheirQuestions(t *testing.T) {
	c := must(browser(t).Connect(plainDemo))
	call := must(c.StartCall(t.Context(), mcp.CallTool("sign_guestbook", nil), nil))
	call.Wait(t.Context(), time.Hour)
	if c.Status().Questions != 1 || c.SaveCall(t.Context(), call.ID, "") == nil {
		t.Fatalf("the call does not wait for an answer: %+v", call.Status())
	}
	c.Disconnect()
	if s := call.Status(); s.Running || transport.KindOf(s.Err) != transport.Cancelled || c.Status().Questions != 0 {
		t.Errorf("%+v", s)
	}
	if _, err := c.StartCall(t.Context(), echo, nil); !errors.Is(err, workspace.ErrNotOpen) || !errors.Is(c.Refresh(mcp.Tools), workspace.ErrNotOpen) {
		t.Errorf("a call after the end: %v", err)
	}
}

func TestAfterARestartAConnectionHasItsCallsAndChoicesButNotItsSecrets(t *testing.T) {
	p, start := serve(t, demo.Handler()), managers(t, connecttest.Settings(t))
	p.Target.Header = http.Header{"Authorization": {"Bearer typed"}}
	first := start()
	old := must(first.Workspace("browser").Connect(p))
	call := called(t, old)
	if err := old.SetLogLevel(t.Context(), "error"); err != nil {
		t.Fatal(err)
	}
	first.Close()

	second := start()
	if _, err := second.Workspace("other").Connection(t.Context(), old.ID); !errors.Is(err, history.ErrNotFound) {
		t.Errorf("for another browser: %v", err)
	}
	c := must(second.Workspace("browser").Connection(t.Context(), old.ID))
	s := c.Status()
	if s.State != workspace.Ended || s.Profile.LogLevel != "error" || !strings.Contains(must(c.Call(t.Context(), call)).Result.Value.String(), "hi") {
		t.Errorf("%+v", s)
	}
	if err := c.Reconnect(s.Profile); err == nil || !strings.Contains(err.Error(), "the header Authorization") {
		t.Errorf("a reconnect without the secret: %v", err)
	}
}

func TestABrowserHasABoundedNumberOfConnections(t *testing.T) {
	settings := connecttest.Settings(t)
	settings.Limits.Connections = 1
	w := managers(t, settings)().Workspace("browser")
	first := must(w.Connect(plainDemo))
	_, err := w.Connect(plainDemo)
	if _, ok := errors.AsType[*limit.Error](err); !ok || first.Reconnect(plainDemo) != nil {
		t.Errorf("a second connection: %v; or the first cannot reconnect", err)
	}
	for range 40 {
		w.Add(plainDemo)
	}
	if all := w.Connections(); len(all) != 17 || all[0] != first {
		t.Errorf("%d connections are in memory", len(all))
	}
}

func TestASavedCallUsesAnOpenConnectionOrOpensOne(t *testing.T) {
	w := browser(t)
	first := must(w.Connect(plainDemo))
	if err := first.SaveCall(t.Context(), called(t, first), "greeting"); err != nil {
		t.Fatal(err)
	}
	run := func() string {
		started, err := w.Saved.Run(t.Context(), must(w.Saved.Servers(t.Context(), ""))[0].Calls[0].ID)
		if err != nil {
			t.Fatal(err)
		}
		<-started.Call.Done()
		return started.Connection
	}
	ended := w.Add(plainDemo)
	if run() != first.ID {
		t.Error("it did not use the open connection")
	}
	first.Disconnect()
	if run() != ended.ID || ended.Status().State != workspace.Open {
		t.Error("it did not open the newest connection again")
	}
}

func TestClearAndForgetLeaveNoResultInMemory(t *testing.T) {
	w := browser(t)
	cleared, forgotten := must(w.Connect(plainDemo)), must(w.Connect(plainDemo))
	gone, kept := called(t, cleared), called(t, forgotten)
	if err := w.Clear(t.Context(), must(w.History.PlanClear(t.Context(), history.Query{Connection: cleared.ID}, 0))); err != nil {
		t.Fatal(err)
	}
	if _, err := cleared.Call(t.Context(), gone); !errors.Is(err, history.ErrNotFound) || forgotten.Calls.Get(kept) == nil {
		t.Errorf("after Clear: %v", err)
	}
	if err := w.Forget(t.Context(), forgotten); err != nil {
		t.Fatal(err)
	}
	if _, err := w.Connection(t.Context(), forgotten.ID); !errors.Is(err, history.ErrNotFound) || forgotten.Status().State != workspace.Ended {
		t.Errorf("after Forget: %v", err)
	}
}

func TestAWorkspaceIsIdleOnlyWithNoOpenTab(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		settings := connecttest.Settings(t)
		settings.Limits.IdleLife, settings.PublicURL = 10*time.Second, "https://console.test"
		w := managers(t, settings)().Workspace("browser")
		c := w.Add(plainDemo)
		tab, closeTab := context.WithTimeout(t.Context(), time.Minute)
		defer closeTab()
		w.Watch(tab, 0, func(feed.Topics) error { return nil })
		for _, idle := range []bool{false, true} {
			<-time.After(9 * time.Second)
			if reason := c.Status().Reason; strings.Contains(reason, "idle_life") != idle {
				t.Errorf("idle %t: the reason is %q", idle, reason)
			}
		}
	})
}

func TestOnlyALocalBrowserTakesOverOrDeletesAnotherSession(t *testing.T) {
	for _, public := range []string{"", "https://console.test"} {
		settings := connecttest.Settings(t)
		settings.PublicURL = public
		m := managers(t, settings)()
		for _, owner := range []string{"new", "lost", "unwanted"} {
			m.Workspace(owner).NoteSeen(t.Context(), "Firefox")
		}
		w, lost := m.Workspace("new"), must(m.Workspace("lost").Connect(plainDemo))
		err := errors.Join(w.TakeSession(t.Context(), "lost"), w.DeleteSession(t.Context(), "unwanted"))
		_, findErr := w.Connection(t.Context(), lost.ID)
		if public != "" {
			if !errors.Is(err, workspace.ErrOwnSessionOnly) || findErr == nil || !lost.Status().State.Alive() {
				t.Errorf("a visitor: %v", err)
			}
			continue
		}
		if err != nil || findErr != nil || lost.Status().State.Alive() || len(must(w.OtherSessions(t.Context()))) > 0 {
			t.Errorf("a local browser: %v, %v", err, findErr)
		}
		if err := w.DeleteSession(t.Context(), "new"); !errors.Is(err, history.ErrNotFound) {
			t.Errorf("its own session: %v", err)
		}
	}
}

func TestOnlyTheLatestDraftsAreKept(t *testing.T) {
	var drafts workspace.Drafts
	oldest, second := drafts.Add(workspace.Draft{Notice: "oldest"}), drafts.Add(workspace.Draft{Notice: "second"})
	for range 15 {
		drafts.Add(workspace.Draft{Notice: "later"})
	}
	if got := drafts.Get(oldest).Notice + drafts.Get("").Notice + drafts.Get(second).Notice; got != "second" {
		t.Error(got)
	}
}

func TestClosingStopsTheCheckOfAConnectionThatHasLeftMemory(t *testing.T) {
	var silent atomic.Bool
	p := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if silent.Load() {
			<-t.Context().Done()
		}
		w.WriteHeader(http.StatusInternalServerError)
	}))
	m := managers(t, connecttest.Settings(t))()
	w := m.Workspace("browser")
	failed := must(w.Connect(p))
	failed.Wait(t.Context(), time.Hour)
	silent.Store(true)
	if err := failed.StartCheck(nil); err != nil {
		t.Fatal(err)
	}
	for range 20 {
		w.Add(plainDemo)
	}
	m.Close()
	if failed.Check.Status(t.Context()).Running {
		t.Error("the check is still running")
	}
}

func TestACallThatMeetsADisconnectIsRefusedOrEndsBeforeIt(t *testing.T) {
	c := must(browser(t).Connect(plainDemo))
	for range 20 {
		must(c.Client(t.Context()))
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() { _, _ = c.StartCall(t.Context(), echo, nil) })
		}
		c.Disconnect()
		running, started := c.Calls.Running(), c.Calls.All()
		callers.Wait()
		if running || !slices.Equal(c.Calls.All(), started) {
			t.Fatal("a call outlived its connection")
		}
		if err := c.Reconnect(plainDemo); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAClosedWorkspaceStartsNoReplay(t *testing.T) {
	m := managers(t, connecttest.Settings(t))()
	w := m.Workspace("browser")
	c := must(w.Connect(plainDemo))
	called(t, c)
	m.Close()
	if err := w.StartReplay(t.Context(), c, c, "", nil); err == nil || !strings.Contains(err.Error(), "stopping") {
		t.Errorf("a replay after the end: %v", err)
	}
}

func TestConnectsAtTheSameTimeDoNotPassTheLimit(t *testing.T) {
	settings := connecttest.Settings(t)
	settings.Limits.Connections = 1
	p, m := serve(t, demo.Handler()), managers(t, settings)()
	for round := range 200 {
		w := m.Workspace(fmt.Sprint(round))
		var tabs sync.WaitGroup
		for range 8 {
			tabs.Go(func() { _, _ = w.Connect(p) })
		}
		tabs.Wait()
		all := w.Connections()
		if len(all) != 1 {
			t.Fatalf("%d connections were made", len(all))
		}
		all[0].Disconnect()
	}
}
