package lists_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/console/lists"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// server declares only tools.
type server struct {
	delay time.Duration

	mu    sync.Mutex
	tools string
	err   error
	asked int
}

func (s *server) Info() mcp.Info { return mcp.Info{Capabilities: []byte(`{"tools":{}}`)} }

func (s *server) Refresh(ctx context.Context, kind mcp.Kind) (*mcp.List, error) {
	select {
	case <-time.After(s.delay):
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.asked++
	if kind != mcp.Tools {
		return &mcp.List{}, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}
	}
	return mcp.ListOf(kind, []rawjson.Value{[]byte(`{"tools":[` + s.tools + `]}`)}), s.err
}

func (s *server) set(tools string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tools, s.err = tools, err
}

func start(t *testing.T, s *server, previous *lists.Set) *lists.Set {
	set := lists.New(t.Context(), func() {}, previous)
	set.Start(s)
	return set
}

func tools(t *testing.T, set *lists.Set) string {
	t.Helper()
	list, err := set.Get(t.Context(), mcp.Tools)
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(list.Keys(), " ")
}

func TestOnlyDeclaredListsAreReadAndOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{tools: `{"name":"a"}`}
		set := start(t, s, nil)
		prompts, err := set.Get(t.Context(), mcp.Prompts)
		if tools(t, set)+tools(t, set) != "aa" || prompts != nil || err != nil || s.asked != 1 {
			t.Errorf("%d requests; the prompts are %v, %v", s.asked, prompts, err)
		}
		set.Refresh(mcp.Prompts, mcp.Templates)
		_, promptsErr := set.Get(t.Context(), mcp.Prompts)
		_, templatesErr := set.Get(t.Context(), mcp.Templates)
		if !mcp.IsMethodNotFound(promptsErr) || templatesErr != nil {
			t.Errorf("asked anyway: %v for prompts, %v for templates", promptsErr, templatesErr)
		}
	})
}

func TestOnlyTheFirstPageWaitsForASlowList(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		set, began := start(t, &server{tools: `{"name":"late"}`, delay: time.Minute}, nil), time.Now()
		for range 2 {
			if _, err := set.Get(t.Context(), mcp.Tools); !errors.Is(err, lists.ErrReading) || time.Since(began) != 2*time.Second {
				t.Errorf("%v after %s", err, time.Since(began))
			}
		}
		<-time.After(time.Minute)
		set.Refresh(mcp.Tools)
		if got := tools(t, set); got != "late" {
			t.Errorf("during a second reading: %q", got)
		}
	})
}

func TestAChangeStaysWhenItIsAnnouncedTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{tools: `{"name":"a"},{"name":"b"}`}
		set := start(t, s, nil)
		if tools(t, set); set.Change(mcp.Tools) != nil {
			t.Error("the first reading is a change")
		}
		s.set(`{"name":"a","title":"A"},{"name":"c"}`, nil)
		for range 2 {
			set.Refresh(mcp.Tools)
			tools(t, set)
			if c := set.Change(mcp.Tools); fmt.Sprint(c.Added, c.Removed, c.Changed) != "[c] [b] [a]" {
				t.Errorf("%+v", c)
			}
		}
	})
}

func TestAServerThatKeepsAnnouncingChangesIsAskedTenTimesASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		ctx, cancel := context.WithCancel(t.Context())
		set := lists.New(ctx, func() {}, nil)
		set.Start(s)
		for range 950 {
			set.Refresh(mcp.Tools)
			<-time.After(time.Millisecond)
		}
		cancel()
		set.Wait()
		if s.asked != 10 {
			t.Errorf("%d requests", s.asked)
		}
	})
}

func TestOnlyAListThatNeededATokenIsRetried(t *testing.T) {
	for kind, retried := range map[transport.Kind]bool{transport.Unauthorized: true, transport.Timeout: false} {
		synctest.Test(t, func(t *testing.T) {
			s := &server{err: &transport.Error{Kind: kind}}
			set := start(t, s, nil)
			synctest.Wait()
			s.set(`{"name":"a"}`, nil)
			set.RetryUnauthorized()
			if _, err := set.Get(t.Context(), mcp.Tools); (err == nil) != retried {
				t.Errorf("%s: %v", kind, err)
			}
		})
	}
}

func TestDriftSkipsAFailedConnectionAndFollowsLaterChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := start(t, &server{tools: `{"name":"a"},{"name":"b"}`}, nil)
		tools(t, first)
		s := &server{tools: `{"name":"a"}`, delay: time.Second}
		set := start(t, s, lists.New(t.Context(), nil, first))
		if first.Drift() != nil || set.Drift() != nil {
			t.Error("there is a drift with nothing to compare")
		}
		tools(t, set)
		if d := set.Drift(); len(d.Findings) != 1 || !strings.Contains(d.Findings[0].Title, "b") {
			t.Errorf("%+v", d)
		}
		s.set(`{"name":"a"},{"name":"b"}`, nil)
		set.Refresh(mcp.Tools)
		if tools(t, set); len(set.Drift().Findings) > 0 {
			t.Errorf("after the tool came back: %+v", set.Drift())
		}
	})
}

func TestCostsPutTheCostliestToolFirst(t *testing.T) {
	list := mcp.ListOf(mcp.Tools, []rawjson.Value{[]byte(`{"tools":[{"name":"a"},{"name":"b","description":"a long text"},{"name":"c"}]}`)})
	costs := lists.New(t.Context(), nil, nil).Costs(list)
	if fmt.Sprint(costs.Costliest) != "[1 0 2]" || costs.Total != 2*list.Items[0].Cost()+list.Items[1].Cost() {
		t.Errorf("%+v", costs)
	}
}

func TestANewSessionHasTheListsReadAgainButNotWithoutEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{tools: `{"name":"old"}`, delay: time.Second}
		set := start(t, s, nil)
		set.Refresh(mcp.Prompts)
		time.Sleep(time.Minute)
		s.set(`{"name":"new"}`, nil)
		set.RefreshForSession()
		synctest.Wait()
		set.RefreshForSession() // as when that reading loses its session too
		time.Sleep(time.Minute)
		if got := tools(t, set); got != "new" || s.asked != 4 {
			t.Errorf("the tools are %q after %d requests", got, s.asked)
		}
	})
}
