package workspace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/store"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// SavedServer is the saved calls of one server, in the order in which they run.
type SavedServer struct {
	Key, Label string
	Calls      []Saved
	demo       bool
}

// Saved is a call that has a name.
type Saved struct {
	store.SavedCall
	Last *SavedRun // nil if it has not run since the console started
}

// savedOwner is nobody, so that every browser has the saved calls, unless the console is shared.
func (w *Workspace) savedOwner() string {
	if !w.Policy().Allows(connect.ShareSavedCalls) {
		return w.Owner
	}
	return ""
}

// serverKey is the same for two profiles of one server, whether or not they have its secrets.
func serverKey(p connect.Profile) string {
	server := connect.Profile{Target: p.Target, Demo: p.Demo, Hidden: p.Hidden}
	if p.Demo != "" {
		server.Target.URL = ""
	}
	sum := sha256.Sum256(server.Encode())
	return hex.EncodeToString(sum[:8])
}

// SaveCall keeps a call that has ended under a name.
func (c *Connection) SaveCall(ctx context.Context, id, name string) error {
	s, err := c.CallStatus(ctx, id)
	switch {
	case err != nil:
		return err
	case c.Source != transcript.Live:
		return errors.New("this is a recording, with no server to call: replay it, or export it")
	case s.Running:
		return errors.New("the call is still running: save it when it has ended")
	}
	entries, err := c.evidence(ctx, s)
	if err != nil {
		return err
	}
	var file bytes.Buffer
	if err := har.Write(&file, transcript.All(entries)); err != nil {
		return err
	}
	params := s.Request.Params
	if s.Request.Meta.Len() > 0 {
		params = params.With("_meta", s.Request.Meta)
	}
	defer c.ws.Changed(Calls)
	return c.ws.Store.SaveCall(ctx, &store.SavedCall{Owner: c.ws.savedOwner(), Name: limit.Text(cmp.Or(strings.TrimSpace(name), s.Subject()), 2*maxLabel),
		Spec: c.Status().Profile.Encode(), Method: s.Request.Method, Params: params, Request: file.Bytes(), Reply: mcp.EndingOf(s.Result, s.Err).JSON()})
}

// evidence returns the entries that a replay of a call needs: the handshake, the call's own, and on
// stdio the server's questions. A reply that came on a shared stream is put with its request.
func (c *Connection) evidence(ctx context.Context, s CallStatus) ([]*transcript.Entry, error) {
	lines, err := c.linesOf(ctx, store.Filter{Limit: streamsRead}, "initialize", "server/discover", mcp.MethodElicit, mcp.MethodSample, mcp.MethodRoots)
	if err != nil {
		return nil, err
	}
	greeted := false
	lines = slices.DeleteFunc(lines, func(l store.Line) bool {
		if l.FromServer {
			return l.Started.Before(s.Started) && l.Method != mcp.MethodRoots || l.Started.After(s.Started.Add(s.Result.Took+time.Millisecond))
		}
		keep := !greeted && l.Outcome == transcript.OK && l.Started.Before(s.Started)
		greeted = greeted || keep
		return !keep
	})
	entries, err := c.load(ctx, append(idsOf(lines), s.Result.Entries...), 0)
	if err != nil {
		return nil, err
	}
	exchanges, err := c.pair(ctx, entries, 0)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		for _, x := range exchanges {
			if x.Entry == e.ID && x.Reply != nil && e.Reply() == nil {
				e.Response, e.Events = &transcript.Response{Status: http.StatusOK, Body: x.Reply.Raw}, nil
			}
		}
	}
	return entries, nil
}

// SavedCalls returns the saved calls of the server with a key, or with "" of all servers.
func (w *Workspace) SavedCalls(ctx context.Context, key string) ([]SavedServer, error) {
	calls, err := w.Store.SavedCalls(ctx, w.savedOwner())
	var servers []SavedServer
	for _, call := range calls {
		// One that a newer version saved is listed, and says so when it is run.
		p, _ := connect.DecodeProfile(call.Spec)
		if key != "" && key != serverKey(p) {
			continue
		}
		i := slices.IndexFunc(servers, func(s SavedServer) bool { return s.Key == serverKey(p) })
		if i < 0 {
			server := SavedServer{Key: serverKey(p), Label: cmp.Or(p.Target.Name, p.Endpoint()), demo: p.Demo != ""}
			if server.demo {
				server.Label = "The demo server"
			}
			i, servers = len(servers), append(servers, server)
		}
		servers[i].Calls = append(servers[i].Calls, Saved{call, w.lastRun(call.ID)})
	}
	return servers, err
}

// DeleteSaved removes a saved call.
func (w *Workspace) DeleteSaved(ctx context.Context, id string) error {
	defer w.Changed(Calls)
	return w.Store.DeleteSavedCall(ctx, w.savedOwner(), id)
}

// ExportSaved writes saved calls as one HAR, for replay and mock.
func ExportSaved(out io.Writer, servers []SavedServer) error {
	var all []*transcript.Entry
	written := map[string]bool{}
	var end time.Time
	for _, server := range servers {
		address := ""
		for _, call := range server.Calls {
			entries, _, err := har.ReadAll(bytes.NewReader(call.Request), har.Options{})
			if err != nil {
				return err
			}
			entries = slices.DeleteFunc(entries, func(e *transcript.Entry) bool { return written[e.ID] })
			if len(entries) == 0 {
				continue
			}
			// A replay goes by time, and calls may have been saved in another order than they were made.
			delay := max(0, end.Sub(slices.MinFunc(entries, func(a, b *transcript.Entry) int { return a.Started.Compare(b.Started) }).Started))
			for _, e := range entries {
				if e.Started = e.Started.Add(delay); e.Started.After(end) {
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
	return har.Write(out, transcript.All(all))
}

// Subject returns the tool, prompt or URI that the call is about.
func (s Saved) Subject() string {
	return CallStatus{Request: mcp.Request{Params: s.Params}}.Subject()
}

// Arguments returns the call's arguments, if it has any.
func (s Saved) Arguments() rawjson.Value { return rawjson.Value(s.Params).Get("arguments") }
