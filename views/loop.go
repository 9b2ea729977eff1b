package views

import (
	"context"
	"strconv"
	"strings"

	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
)

// shownCall returns the id of the call that the page's form was filled from, or "".
func (w Workbench) shownCall() string {
	switch {
	case w.Call != nil:
		return w.Call.ID
	case len(w.History) > 0 && w.History[0].Started.Equal(w.Editor.Remembered),
		len(w.History) > 0 && w.Kind == mcp.Tools && w.History[0].Request.Params.Get("arguments").Len() == 0:
		return w.History[0].ID
	}
	return ""
}

// repeats reports whether the page's Restart button repeats a call.
func (w Workbench) repeats() bool { return w.shownCall() != "" || w.Item == nil && w.Loop.HasCall }

// loopFields are the names and values that say from which page a form of the loop was sent.
func (w Workbench) loopFields(more ...string) []string {
	return append([]string{"call", w.shownCall(), "tab", w.Kind.Capability, "name", w.chosen()}, more...)
}

// restartsKnown returns the number of the latest restart whose call, if it makes one, a page loaded now knows of.
func (w Workbench) restartsKnown() string {
	r := w.Loop.Latest
	return strconv.Itoa(r.Number - pick(r.Running && r.Call == "", 1, 0))
}

// showsRepeated reports whether the page's call is the one that the latest restart made.
func (w Workbench) showsRepeated() bool { return w.Call != nil && w.Call.ID == w.Loop.Latest.Call }

// restartIsNews reports whether the latest restart came after the page's call, and made the connection as it is now.
func (w Workbench) restartIsNews(p Page) bool {
	r := w.Loop.Latest
	if r.Number == 0 || w.Call != nil && w.Call.Started.After(r.Started) && !w.showsRepeated() && !r.Running {
		return false
	}
	wasRefused := r.Err != nil && r.Began.IsZero()
	return r.Running || (p.Connection.State != workspace.Ended || wasRefused) && !p.Connection.Started.After(r.Started.Add(r.Took))
}

// restartFailed reports whether the page shows why the server did not start.
func (w Workbench) restartFailed(p Page) bool {
	r := w.Loop.Latest
	return w.restartIsNews(p) && !r.Running && r.Call == "" && !r.Began.IsZero() && p.Connection.State == workspace.Failed
}

func restartVerb(p Page) string {
	return pick(p.Connection.Profile.Target.URL == "", "Restart", "Reconnect")
}

// savedFiles returns such as " after server.py was saved", or "".
func savedFiles(r workspace.Restart) string {
	shown, rest := first(r.Files, 3)
	if len(shown) == 0 {
		return ""
	}
	return " after " + clip(strings.Join(shown, ", "), 200) + pick(rest > 0, " and "+number(rest)+" more", "") + pick(len(shown) == 1, " was", " were") + " saved"
}

func repeatedSubject(r workspace.Restart) string {
	return clip(calls.Status{Request: r.Request}.Subject(), 100)
}

func restartProgress(p Page, r workspace.Restart) string {
	switch {
	case r.Stage == workspace.Waiting:
		return "Waiting for the server to come back" + savedFiles(r) + "…"
	case r.Stage == workspace.Calling:
		return "Repeating " + repeatedSubject(r) + "…"
	case p.Connection.Doing != "" && !p.Connection.Restricted:
		return clip(p.Connection.Doing, 300) + "…"
	}
	return restartVerb(p) + "ing" + savedFiles(r) + "…"
}

// callAddress returns the page of the workbench's call, or "".
func (w Workbench) callAddress(ctx context.Context, p Page) string {
	if w.Call == nil {
		return ""
	}
	return w.Call.link(ctx, p, "")
}
