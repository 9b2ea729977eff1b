package saved

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Transcripts gives the calls that runs have made.
type Transcripts interface {
	Call(ctx context.Context, connection, id string) (calls.Status, error)
	// Evidence returns the entries that a replay of a call needs.
	Evidence(ctx context.Context, connection string, call calls.Status) ([]*transcript.Entry, error)
}

// The ignored fields are a store.Result of the saved call's owner, so they are deleted with the call.
const (
	ignoredResult  = "saved-ignored"
	ignoredVersion = 1
	maxIgnored     = 100
	maxPointer     = 1000
)

type storedIgnored struct {
	Version  int      `json:"version"`
	Pointers []string `json:"pointers"`
}

func (l *Library) ignored(ctx context.Context, id string) ([]string, error) {
	text, err := l.store.ResultData(ctx, l.owner, ignoredResult, id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	var stored storedIgnored
	if err == nil {
		err = json.Unmarshal(text, &stored)
	}
	if stored.Version > ignoredVersion {
		return nil, fmt.Errorf("this call's ignored fields were saved by a newer mcpscope (format %d; this one reads %d)", stored.Version, ignoredVersion)
	}
	return stored.Pointers, err
}

var errNoPointer = errors.New("type a JSON pointer, such as /result/structuredContent/time")

// Ignore makes the differences at and under JSON pointers not count for a saved call: see replay.ParseIgnored.
func (l *Library) Ignore(ctx context.Context, id string, pointers ...string) error {
	parsed, err := replay.ParseIgnored(pointers)
	switch {
	case err != nil:
		return err
	case len(parsed) == 0:
		return errNoPointer
	case slices.ContainsFunc(pointers, func(pointer string) bool { return len(pointer) > maxPointer }):
		return &limit.Error{What: "the pointer is longer", Limit: limit.Bytes(maxPointer)}
	}
	return l.changeIgnored(ctx, id, func(all []string) []string {
		for _, pointer := range pointers {
			if pointer := strings.TrimSpace(pointer); pointer != "" && !slices.Contains(all, pointer) && len(all) <= maxIgnored {
				all = append(all, pointer)
			}
		}
		return all
	})
}

// StopIgnoring undoes Ignore.
func (l *Library) StopIgnoring(ctx context.Context, id, pointer string) error {
	return l.changeIgnored(ctx, id, func(all []string) []string {
		return slices.DeleteFunc(all, func(other string) bool { return other == pointer })
	})
}

func (l *Library) changeIgnored(ctx context.Context, id string, change func([]string) []string) error {
	l.editing.Lock()
	defer l.editing.Unlock()
	if _, err := l.store.SavedCall(ctx, l.owner, id); err != nil {
		return err
	}
	pointers, err := l.ignored(ctx, id)
	if err != nil {
		return err
	}
	pointers = change(pointers)
	if len(pointers) > maxIgnored {
		return &limit.Error{What: "the call would ignore more fields", Limit: fmt.Sprint(maxIgnored)}
	}
	text, _ := json.Marshal(storedIgnored{ignoredVersion, pointers}) // it has only a number and strings
	defer l.changed()
	return l.store.PutResult(ctx, store.Result{Owner: l.owner, Kind: ignoredResult, Subject: id, Data: text})
}

// expectation is what a run is compared with.
type expectation struct {
	reply   rawjson.Value
	ignored []string
}

// expectationOf ignores nothing if that list cannot be read. The call's page says why.
func (l *Library) expectationOf(ctx context.Context, saved store.SavedCall) expectation {
	ignored, _ := l.ignored(ctx, saved.ID)
	return expectation{saved.Reply, ignored}
}

func (e expectation) digest() string {
	sum := sha256.New()
	sum.Write(e.reply)
	sum.Write(rawjson.Strings(e.ignored))
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

func (e expectation) changes(now rawjson.Value) []replay.Difference {
	if !e.reply.IsObject() {
		return nil
	}
	ignored, _ := replay.ParseIgnored(e.ignored) // Ignore has checked them
	return ignored.Changes(e.reply, now)
}

// judge fills in how a run's reply compares.
func (e expectation) judge(run *Run, now rawjson.Value) {
	run.Compared, run.Against, run.Differences = e.reply.IsObject(), e.digest(), nil
	for _, d := range e.changes(now) {
		run.Differences = append(run.Differences, d.Pointer)
	}
}

var errNoReply = errors.New("the transcript no longer has the reply of this run: run the call again")

func (l *Library) replyOf(ctx context.Context, run *Run) (calls.Status, rawjson.Value, error) {
	if l.Transcripts == nil {
		return calls.Status{}, nil, errNoReply
	}
	call, err := l.Transcripts.Call(ctx, run.Connection, run.Call)
	reply := mcp.EndingOf(call.Result, call.Err).JSON()
	if err != nil || !reply.Exists() {
		return call, nil, errNoReply
	}
	return call, reply, nil
}

// currentRun returns the latest run of a saved call. It compares again if a field has been ignored since, or a
// reply accepted, which any browser may have done.
func (l *Library) currentRun(ctx context.Context, saved store.SavedCall) *Run {
	old := l.lastRun(ctx, saved.ID)
	if !old.HasReply() {
		return old
	}
	expected := l.expectationOf(ctx, saved)
	if old.Against == expected.digest() {
		return old
	}
	_, reply, err := l.replyOf(ctx, old)
	if err != nil {
		return old
	}
	run := *old
	expected.judge(&run, reply)
	l.replaceRun(saved.ID, old, &run)
	return &run
}

// Comparison is a saved call beside its latest run.
type Comparison struct {
	Call
	Server  string
	Ignored []string
	Changes []replay.Difference
	Problem error // why Ignored or Changes is incomplete
}

// Compare returns a saved call with the differences of its latest run, or store.ErrNotFound.
func (l *Library) Compare(ctx context.Context, id string) (Comparison, error) {
	saved, err := l.store.SavedCall(ctx, l.owner, id)
	if err != nil {
		return Comparison{}, err
	}
	server, known := l.serverOf(saved)
	c := Comparison{Call: Call{saved, known, l.currentRun(ctx, saved)}, Server: server.Label}
	c.Ignored, c.Problem = l.ignored(ctx, id)
	if c.Last.HasReply() && len(c.Last.Differences) > 0 {
		_, reply, err := l.replyOf(ctx, c.Last)
		if err == nil {
			c.Changes = expectation{saved.Reply, c.Ignored}.changes(reply)
		}
		c.Problem = errors.Join(c.Problem, err)
	}
	return c, nil
}

// ErrNewerRun says that the run whose reply was to be accepted is no longer the latest.
var ErrNewerRun = errors.New("nothing was replaced, because the call has run again since the page was shown. Check it again")

// Accept makes the reply of the latest run the saved one, also in the export. call is that run's, or "" for any.
func (l *Library) Accept(ctx context.Context, id, call string) error {
	l.editing.Lock()
	defer l.editing.Unlock()
	saved, err := l.store.SavedCall(ctx, l.owner, id)
	if err != nil {
		return err
	}
	run := l.lastRun(ctx, id)
	switch {
	case run != nil && call != "" && run.Call != call:
		return ErrNewerRun
	case !run.HasReply():
		return errors.New("there is no new reply to accept: run the call first")
	}
	status, reply, err := l.replyOf(ctx, run)
	if err != nil {
		return err
	}
	evidence, err := l.Transcripts.Evidence(ctx, run.Connection, status)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := har.Write(&file, transcript.All(evidence)); err != nil {
		return err
	}
	saved.Request, saved.Reply = file.Bytes(), reply
	defer l.changed()
	return l.store.SaveCall(ctx, &saved)
}
