package rerun

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/system/watch"
)

// fixture runs a Loop in a synctest bubble, where time passes only when all else waits.
type fixture struct {
	t       *testing.T
	loop    *Loop
	changes chan watch.Change
	lines   chan string

	mu       sync.Mutex
	screen   strings.Builder
	readOnly bool
	during   func(ctx context.Context, call int) // what the server does in a call
	calls    int
	ended    error
}

func inBubble(t *testing.T, test func(f *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{t: t, changes: make(chan watch.Change), lines: make(chan string), readOnly: true}
		f.loop = &Loop{Tool: "price", Changes: f.changes, Lines: f.lines, Status: present.NewStatus(present.Printer{To: f}), Call: f.call}
		test(f)
	})
}

func (f *fixture) Write(text []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.screen.Write(text)
}

func (f *fixture) call(ctx context.Context, r *Round) error {
	f.mu.Lock()
	readOnly := f.readOnly
	f.mu.Unlock()
	err := r.Permit(readOnly)
	if err == nil {
		f.mu.Lock()
		f.calls++
		n := f.calls
		f.mu.Unlock()
		transport.Sleep(ctx, time.Second)
		if f.during != nil {
			f.during(ctx, n)
		}
		transport.Sleep(ctx, time.Second)
	}
	r.Answered(err == nil)
	if errors.Is(err, ErrWithheld) {
		return nil
	}
	return err
}

func (f *fixture) start() {
	go func() {
		err := f.loop.Run(f.t.Context())
		f.mu.Lock()
		defer f.mu.Unlock()
		f.ended = err
	}()
}

func (f *fixture) save(files ...string) { f.changes <- watch.Change{Files: files, At: time.Now()} }

// expect lets the loop come to rest, and checks the calls so far and what was written since the last check.
func (f *fixture) expect(calls int, texts ...string) {
	f.t.Helper()
	time.Sleep(10 * time.Minute)
	f.mu.Lock()
	defer f.mu.Unlock()
	screen := f.screen.String()
	if f.ended != nil {
		screen += f.ended.Error()
	}
	f.screen.Reset()
	if f.calls != calls {
		f.t.Fatalf("%d calls, want %d:\n%s", f.calls, calls, screen)
	}
	for _, text := range texts {
		if strings.Count(screen, text) != 1 {
			f.t.Fatalf("%q is not once in:\n%s", text, screen)
		}
	}
}

func TestASaveOrEnterCallsAgainAndStopsAHangingCall(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.during = func(ctx context.Context, call int) {
			if call == 2 {
				<-ctx.Done()
			}
		}
		f.start()
		f.expect(1, "#1 · first call")
		f.save("a.py", "b.py", "c.py", "d.py")
		f.expect(2, "#2 · a.py, b.py, c.py and more changed")
		f.save("a.py")
		f.expect(3, "#3 · a.py changed")
		f.lines <- ""
		f.expect(4, "#4 · Enter")
		f.changes <- watch.Change{Files: []string{"a.py"}, At: time.Now().Add(-time.Hour)}
		f.changes <- watch.Change{Err: errors.New("some folders are not watched")}
		f.expect(4, "warning: some folders are not watched")
	})
}

const question = "Call it again on each save?"

func TestAToolThatIsNotReadOnlyIsAskedAboutOnce(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.readOnly = false
		f.start()
		f.expect(1, question)
		f.lines <- " Y "
		f.save("a.py")
		f.expect(2)
		f.save("a.py")
		f.expect(3)
	})
}

func TestAfterNoOnlyEnterCallsAgain(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.readOnly = false
		f.start()
		f.expect(1, question)
		f.lines <- ""
		f.save("a.py")
		f.save("a.py")
		f.expect(1, "a.py changed. Press Enter to call price again.")
		f.lines <- ""
		f.expect(2)
		f.save("a.py")
		f.expect(2, "Press Enter")
	})
}

func TestTheQuestionAlsoComesAfterAnInterruptedCallAndAChangedHint(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.readOnly, f.during = false, func(ctx context.Context, _ int) { <-ctx.Done() }
		f.start()
		f.expect(1)
		f.save("a.py")
		f.expect(1, question)
		f.lines <- "yes"
		f.expect(2)
	})
	inBubble(t, func(f *fixture) {
		f.start()
		f.expect(1)
		f.readOnly = false
		f.save("a.py")
		f.expect(1, question)
		f.lines <- "y"
		f.expect(2, "price is no longer read-only")
	})
}

func TestWithoutATerminalSuchAToolNeedsYes(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.readOnly, f.loop.Lines = false, nil
		f.start()
		f.expect(0, "add --yes")
	})
	inBubble(t, func(f *fixture) {
		f.readOnly, f.loop.Lines, f.loop.Yes = false, nil, true
		f.start()
		f.expect(1)
		f.save("a.py")
		f.expect(2)
	})
}

func TestAServerThatWritesIntoTheFolderCausesNoEndlessLoop(t *testing.T) {
	for name, calls := range map[string]int{"state.json": 2, "runs/%d/out.txt": 2, "generated.py": watch.MaxSourceRounds + 1} {
		inBubble(t, func(f *fixture) {
			f.during = func(_ context.Context, call int) { f.save(strings.Replace(name, "%d", fmt.Sprint(call), 1)) }
			f.start()
			f.expect(calls, "the server seems to write there")
			f.save("server.py")
			f.expect(calls + 1)
		})
	}
}

func TestAUserWhoKeepsSavingDuringCallsIsNotTakenForTheServer(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.start()
		f.expect(1)
		for range watch.MaxEditedRounds {
			f.save("prompt.txt")
			time.Sleep(time.Second)
		}
		f.expect(1 + watch.MaxEditedRounds)
	})
}

// reloader is a remote server whose process can be replaced.
type reloader struct {
	mu    sync.Mutex
	down  bool
	conns []net.Conn
}

func (s *reloader) remote() *Remote {
	dial := func(context.Context) (net.Conn, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.down {
			return nil, &transport.Error{Kind: transport.Refused}
		}
		ours, theirs := net.Pipe()
		s.conns = append(s.conns, theirs)
		return ours, nil
	}
	return &Remote{Dial: dial, Handshake: func(ctx context.Context) error { _, err := dial(ctx); return err }}
}

// restart closes the connections, and keeps the port closed for a while.
func (s *reloader) restart(closedFor time.Duration) {
	s.mu.Lock()
	for _, conn := range s.conns {
		conn.Close()
	}
	s.conns, s.down = nil, closedFor > 0
	s.mu.Unlock()
	time.Sleep(closedFor)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = false
}

func TestAnHTTPServerIsCalledAgainWhenItIsBack(t *testing.T) {
	inBubble(t, func(f *fixture) {
		server := &reloader{}
		f.loop.Remote = server.remote()
		f.start()
		f.expect(1)
		f.save("a.py")
		f.expect(2) // it does not reload
		for i := range 2 * watch.MaxComebacks {
			server.restart(5 * time.Second)
			f.expect(3+i, "the server is back")
		}

		// Its port stays open, and the old process still answers the call that the save makes.
		f.save("a.py")
		time.Sleep(time.Second)
		server.restart(0)
		f.expect(4+2*watch.MaxComebacks, "a.py changed", "the server is back")
	})
}

func TestAnHTTPServerThatEachCallRestartsCausesNoEndlessLoop(t *testing.T) {
	inBubble(t, func(f *fixture) {
		server := &reloader{}
		f.loop.Remote, f.during = server.remote(), func(context.Context, int) { go server.restart(5 * time.Second) }
		f.start()
		f.expect(watch.MaxComebacks+1, "not repeated until the next save")
	})
}
