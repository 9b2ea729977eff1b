package store

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"mcpscope/internal/transcript"
)

// TestMain lets the test binary serve as a recording process.
func TestMain(m *testing.M) {
	if path := os.Getenv("STORE_TEST_RECORD"); path != "" {
		recordUntilEOF(path, os.Getenv("STORE_TEST_NAME"))
		return
	}
	os.Exit(m.Run())
}

// recordUntilEOF begins at its first byte of input, and prints each call's id once it is flushed.
func recordUntilEOF(path, name string) {
	must(os.Stdin.Read(make([]byte, 1)))
	ctx, stop := context.WithCancel(context.Background())
	go func() { _, _ = io.Copy(io.Discard, os.Stdin); stop() }()
	s := must(Open(path, Options{}))
	s.Put(call(name+"-stream", pending))
	for i := 0; ctx.Err() == nil && i < 300; i++ {
		id := fmt.Sprint(name, "-", i)
		s.Put(call(id, pending))
		s.Put(call(id, body(bytes.Repeat([]byte("x"), 1+i%3*20000))))
		must(0, s.Flush(context.Background()))
		fmt.Println(id)
	}
	<-ctx.Done()
	must(0, s.Close())
}

type recorder struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Scanner
	shown  []string
}

func startRecorder(t *testing.T, path, name string) *recorder {
	r := &recorder{Cmd: exec.CommandContext(t.Context(), must(os.Executable()))}
	r.Env = append(os.Environ(), "STORE_TEST_RECORD="+path, "STORE_TEST_NAME="+name, "GORACE=atexit_sleep_ms=0")
	r.input, r.output, r.Stderr = must(r.StdinPipe()), bufio.NewScanner(must(r.StdoutPipe())), os.Stderr
	check(t, r.Start())
	return r
}

func (r *recorder) begin() { must(r.input.Write([]byte{1})) }

// await reads n more ids, or all for -1.
func (r *recorder) await(n int) {
	for ; n != 0 && r.output.Scan(); n-- {
		r.shown = append(r.shown, r.output.Text())
	}
}

func (r *recorder) kill(t *testing.T) {
	check(t, r.Process.Kill())
	r.await(-1)
	_ = r.Wait()
}

func (r *recorder) verify(t *testing.T, s *Store) {
	t.Helper()
	if len(r.shown) == 0 {
		t.Error("the process recorded nothing")
	}
	for i, id := range r.shown {
		e, err := s.Entry(t.Context(), ann, id)
		if err != nil || e.Outcome != transcript.OK || len(e.Response.Body) != 1+i%3*20000 {
			t.Fatalf("call %s was shown, but is not stored whole: %v", id, err)
		}
	}
}

// MCPSCOPE_KILL_ROUNDS sets the number of rounds.
func TestKilledProcessLosesNoFlushedCall(t *testing.T) {
	rounds, err := strconv.Atoi(os.Getenv("MCPSCOPE_KILL_ROUNDS"))
	if err != nil {
		rounds = 3
	}
	path := tempPath(t)
	for round := range rounds {
		name := fmt.Sprint("round", round)
		r := startRecorder(t, path, name)
		r.begin()
		r.await(1 + rand.IntN(40))
		r.kill(t)
		s := openAt(t, path, Options{})
		r.verify(t, s)
		e := must(s.Entry(t.Context(), ann, name+"-stream"))
		if e.Outcome != transcript.Failed || e.Failure.Message != "mcpscope stopped while this was running" {
			t.Errorf("the running entry reads as %s", e.Outcome)
		}
		if round == rounds-1 {
			if got := must(list(t.Context(), s, "PRAGMA integrity_check", nil, oneColumn[string])); got[0] != "ok" {
				t.Error(got)
			}
		}
		check(t, s.Close())
	}
}

func TestFourProcessesShareANewFileAndOutliveOne(t *testing.T) {
	path := tempPath(t)
	var all []*recorder
	for _, name := range []string{"a", "b", "c", "d"} {
		all = append(all, startRecorder(t, path, name))
	}
	for _, r := range all {
		r.begin()
	}
	for _, r := range all {
		r.await(5)
	}
	all[0].kill(t)
	s := openAt(t, path, Options{})
	for name, want := range map[string]transcript.Outcome{"a": transcript.Failed, "b": transcript.Pending, "d": transcript.Pending} {
		if got := must(s.Entry(t.Context(), ann, name+"-stream")).Outcome; got != want {
			t.Errorf("%s's stream is %s", name, got)
		}
	}
	for _, r := range all[1:] {
		r.await(5)
		check(t, r.input.Close())
		r.await(-1)
		check(t, r.Wait())
	}
	for _, r := range all {
		r.verify(t, s)
	}
}

func pragma(t *testing.T, s *Store, text string) {
	check(t, s.writer.use(t.Context(), func(c *conn) { c.exec("PRAGMA " + text) }))
}

func TestFullDiskIsReportedAndLeavesAGap(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	record(t, s, call("before"), call("big", pending))
	pragma(t, s, "max_page_count = 40")
	s.Put(call("big", body(make([]byte, 1<<20))))
	err := s.Flush(t.Context())
	if !errors.Is(err, ErrFull) || !errors.Is(s.Health(), ErrFull) || !strings.Contains(err.Error(), s.path) {
		t.Fatalf("got %v", err)
	}
	// The gap may have been marked by now, which is no recovery.
	err = s.Flush(t.Context())
	if !errors.Is(err, ErrFull) || !errors.Is(s.Health(), ErrFull) {
		t.Fatalf("got %v", err)
	}
	wantIDs(t, s, Filter{Owner: "ann", Method: "tools/call"}, "big before")
	pragma(t, s, "max_page_count = 100000")
	record(t, s, call("after"))
	check(t, s.Health())
	lines := must(s.Lines(t.Context(), Filter{Owner: "ann", Problems: true}))
	if len(lines) != 2 || !strings.Contains(lines[0].Failure, "the disk is full") || lines[1].ID != "big" {
		t.Errorf("got %+v", lines)
	}
}

func TestUnusableFilesAreRefusedUntouched(t *testing.T) {
	made := func(setting string) []byte {
		s := openAt(t, tempPath(t), Options{})
		populate(t, s)
		pragma(t, s, setting)
		check(t, s.Close())
		return must(os.ReadFile(s.path))
	}
	good := made("user_version")
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"text":            {bytes.Repeat([]byte("not a database\n"), 100), ErrDamaged},
		"cut short":       {good[:len(good)/2], ErrDamaged},
		"another program": {made("application_id = 7"), ErrDamaged},
		"newer":           {made("user_version = 99"), ErrNewer},
	} {
		path := filepath.Join(t.TempDir(), FileName)
		check(t, os.WriteFile(path, c.data, 0o600))
		if _, err := Open(path, Options{}); !errors.Is(err, c.want) {
			t.Errorf("%s: %v", name, err)
		}
		if !bytes.Equal(must(os.ReadFile(path)), c.data) || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
			t.Errorf("%s: the folder was changed", name)
		}
	}
}

func TestDamageFoundLaterStopsWriting(t *testing.T) {
	s := openAt(t, tempPath(t), Options{})
	populate(t, s)
	page := must(list(t.Context(), s, "SELECT rootpage FROM sqlite_schema WHERE name = 'parts_entry'", nil, oneColumn[int]))[0]
	check(t, s.Close())
	data := must(os.ReadFile(s.path))
	clear(data[(page-1)*8192 : page*8192])
	check(t, os.WriteFile(s.path, data, 0o600))
	s = openAt(t, s.path, Options{})
	_, err := s.Entry(t.Context(), ann, "rich")
	s.Put(call("more"))
	if !errors.Is(err, ErrDamaged) || !errors.Is(s.Flush(t.Context()), ErrDamaged) {
		t.Errorf("got %v", err)
	}
	wantIDs(t, s, allOfAnn, "rich")
	_ = s.Close()
	if !bytes.Equal(must(os.ReadFile(s.path)), data) {
		t.Error("the file was changed")
	}
}

func TestReadOnlyPlacesAreNamed(t *testing.T) {
	if os.Getuid() <= 0 {
		t.Skip("permissions do not bind this user")
	}
	s := openAt(t, tempPath(t), Options{})
	check(t, s.Close())
	folder := filepath.Dir(s.path)
	for _, c := range [][2]string{{folder, s.path}, {folder, s.path + "2"}, {s.path, s.path}} {
		check(t, os.Chmod(c[0], 0o500))
		if _, err := Open(c[1], Options{}); !errors.Is(err, ErrReadOnly) {
			t.Errorf("%v: %v", c, err)
		}
		check(t, os.Chmod(c[0], 0o700))
	}
}

// Each version's database stays in testdata unchanged. A missing one is written, to be committed.
func TestDatabasesOfAllVersionsOpenWhole(t *testing.T) {
	answeredElsewhere := call("post", bobs, func(e *transcript.Entry) { e.ReplyAt = &transcript.Place{Entry: "stream", Event: 7} })
	for version := 1; version <= len(migrations); version++ {
		kept, path := fmt.Sprintf("testdata/version%d.sqlite", version), filepath.Join(t.TempDir(), FileName)
		data, err := os.ReadFile(kept)
		if err != nil && version == len(migrations) {
			s := openAt(t, path, Options{})
			populate(t, s)
			record(t, s, answeredElsewhere)
			check(t, errors.Join(s.Close(), os.WriteFile(kept, must(os.ReadFile(path)), 0o644)))
		}
		check(t, errors.Join(err, os.WriteFile(path, data, 0o600)))
		s, ctx := openAt(t, path, Options{}), t.Context()
		wantIDs(t, s, Filter{Owner: "ann", Taps: true, Query: "ECHO"}, "t rich")
		want := rich()
		if version < 3 {
			want.Outcome = transcript.NoReply // a time-out was stored as a failure of the transport
		} else if got := must(s.Entry(ctx, Scope{Owner: "bob"}, "post")); !reflect.DeepEqual(got, answeredElsewhere) {
			t.Errorf("%s has %+v", kept, got)
		}
		if !reflect.DeepEqual(must(s.Entry(ctx, ann, "rich")), want) || session(t, s, "ann").Label != "Firefox" ||
			string(must(s.Connection(ctx, ann, "c1")).Spec) != `{"version":1}` || must(s.SavedCall(ctx, "ann", "s1")).Name != "greet" {
			t.Errorf("%s reads differently", kept)
		}
		if _, err := s.ResultData(ctx, "ann", "check", "c1"); (err == nil) != (version >= 2) {
			t.Errorf("the result in %s: %v", kept, err)
		}
	}
}
