// Package saved keeps the calls that a user has named, runs them again, and compares their replies.
package saved

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/job"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Server is the saved calls of one server, in the order in which they run.
type Server struct {
	Key, Label string
	Name       string // if it is a configured server
	Calls      []Call
	demo       bool
}

// Call is a call that has a name.
type Call struct {
	store.SavedCall
	known *redact.Secrets // what its Spec gives away, which an earlier version may not have masked
	Last  *Run            // nil if this browser has not run it
}

// Subject returns the tool, prompt or URI that the call is about.
func (c Call) Subject() string { return (&jsonrpc.Message{Params: c.Params}).Subject() }

func (c Call) Arguments() rawjson.Value { return rawjson.Value(c.Params).Get("arguments") }

// Key is the same for two profiles of one server, whether or not they have its secrets.
func Key(p connect.Profile) string {
	masked := p.Masked()
	server := connect.Profile{Target: masked.Target, Demo: p.Demo}
	sum := sha256.Sum256(server.Encode())
	return hex.EncodeToString(sum[:8])
}

// Starter starts a call on a connection to its server.
type Starter func(context.Context, Order) (Started, error)

// Started is how far a Starter got.
type Started struct {
	Connection string // with an error, the one whose page explains it, or ""
	Call       *calls.Call
	// OldProcess is set if a fresh process was asked for, but the old one was busy and so was kept.
	OldProcess bool
	Restricted bool // see connect.Policy.Restricts
	// Compared is closed when the run that Library.Run began has its verdict.
	Compared <-chan struct{}
	Scrub    func(string) string // masks the connection's secrets; may be nil
}

// Library is the saved calls as one browser sees them, with that browser's runs.
type Library struct {
	// Transcripts must be set before the first use. Without it a run is compared only when it ends.
	Transcripts Transcripts

	store   *store.Store
	owner   string
	results runs.Results
	start   Starter
	changed func()
	slot    job.Slot[struct{}]

	storing   sync.Mutex // keeps the stored runs in the order of the shown ones
	editing   sync.Mutex // one change of a saved call at a time
	comparing sync.WaitGroup

	mu     sync.Mutex
	runs   map[string]*Run // by the saved call's id
	closed bool
}

// NewLibrary returns the saved calls of an owner. Those of "" are common to all browsers.
func NewLibrary(s *store.Store, owner string, results runs.Results, start Starter, changed func()) *Library {
	return &Library{store: s, owner: owner, results: results, start: start, changed: changed, runs: map[string]*Run{}}
}

const maxName = 160

// Save keeps a call that has ended under a name, with the entries that a replay of it needs.
func (l *Library) Save(ctx context.Context, name string, server connect.Profile, call calls.Status, evidence []*transcript.Entry) error {
	var file bytes.Buffer
	if err := har.Write(&file, transcript.All(evidence)); err != nil {
		return err
	}
	params := call.Request.Params
	if call.Request.Meta.Len() > 0 {
		params = params.With("_meta", call.Request.Meta)
	}
	defer l.changed()
	return l.store.SaveCall(ctx, &store.SavedCall{Owner: l.owner, Name: limit.Text(cmp.Or(strings.TrimSpace(name), call.Subject()), maxName),
		Spec: server.Encode(), Method: call.Request.Method, Params: params, Request: file.Bytes(), Reply: mcp.EndingOf(call.Result, call.Err).JSON()})
}

// Servers returns the saved calls of the server with a key, or with "" of all servers.
func (l *Library) Servers(ctx context.Context, key string) (servers []Server, err error) {
	all, err := l.store.SavedCalls(ctx, l.owner)
	for _, call := range all {
		server, known := l.serverOf(call)
		if key != "" && key != server.Key {
			continue
		}
		i := slices.IndexFunc(servers, func(s Server) bool { return s.Key == server.Key })
		if i < 0 {
			i, servers = len(servers), append(servers, server)
		}
		servers[i].Calls = append(servers[i].Calls, Call{call, known, l.currentRun(ctx, call)})
	}
	return servers, err
}

// serverOf returns a call's server without any calls, and the secrets that its Spec gives away.
func (l *Library) serverOf(call store.SavedCall) (Server, *redact.Secrets) {
	// One that a newer version saved is listed, and says so when it is run.
	p, _ := connect.DecodeProfile(call.Spec)
	known := l.store.SecretsIn(call.Spec)
	server := Server{Key: Key(p), Name: p.Target.Name, Label: known.Typed(cmp.Or(p.Target.Name, p.Endpoint())), demo: p.Demo != ""}
	if server.demo {
		server.Label = "The demo server"
	}
	return server, known
}

// Get returns a saved call without its run, or store.ErrNotFound.
func (l *Library) Get(ctx context.Context, id string) (Call, error) {
	call, err := l.store.SavedCall(ctx, l.owner, id)
	return Call{SavedCall: call}, err
}

func (l *Library) Delete(ctx context.Context, id string) error {
	defer l.changed()
	return l.store.DeleteSavedCall(ctx, l.owner, id)
}

// Entries returns the exchanges of saved calls as one recording, for replay and mock.
func Entries(servers []Server) ([]*transcript.Entry, error) {
	var all []*transcript.Entry
	written := map[string]bool{}
	var end time.Time
	for _, server := range servers {
		address := ""
		for _, call := range server.Calls {
			entries, _, err := har.ReadAll(bytes.NewReader(call.Request), limit.Limits{})
			if err != nil {
				return nil, err
			}
			entries = slices.DeleteFunc(entries, func(e *transcript.Entry) bool { return written[e.ID] })
			if len(entries) == 0 {
				continue
			}
			// A replay goes by time, and calls may have been saved in another order than they were made.
			delay := max(0, end.Sub(slices.MinFunc(entries, func(a, b *transcript.Entry) int { return a.Started.Compare(b.Started) }).Started))
			for _, e := range entries {
				e.Mask(call.known)
				e.Started = e.Started.Add(delay)
				if e.Started.After(end) {
					end = e.Started.Add(time.Millisecond)
				}
				// The demo's port changes with each start.
				if server.demo && e.Method != "" {
					address = cmp.Or(address, e.Request.URL)
					e.Request.URL = address
				}
				all, written[e.ID] = append(all, e), true
			}
		}
	}
	return all, nil
}
