package web

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/check/suite"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/saved"
	"mcpscope/internal/console/testfiles"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

func (r *request) draftTest(s calls.Status) (suite.Draft, error) {
	if s.Running {
		return suite.Draft{}, statusError{http.StatusConflict, errors.New("the call is still running: save it when it has ended")}
	}
	d, ok, err := r.conn.DraftTest(r.ctx, s)
	if err == nil && !ok {
		err = errNoPage
	}
	if file, err := r.ws.TestFiles.Get(r.ctx, r.conn.TestServer().Key); err == nil { // saving says why it cannot be read
		d.Name = file.FreeName(d.Name)
	}
	return d, err
}

// showNewTest shows the form that makes a test of a call. With ?part= it begins with the expectation for a node of a tree.
func (r *request) showNewTest(s calls.Status) error {
	d, err := r.draftTest(s)
	if err != nil {
		return err
	}
	secrets := r.conn.TestServer().Secrets
	if typed := r.draft().Values; typed != nil {
		fillDraft(&d, typed)
	} else if r.query("part") != "" {
		document, err := r.document(s)
		node, path, found := document.Find(r.query("at"))
		if err != nil || !found {
			return errNoPage
		}
		path = testfiles.PathInResult(s.Request.Method, s.Result.Value, r.query("part"), path, r.query("jq") != "")
		d.Expect = []string{testfiles.Expectation(path, secrets.Message(node.Value))}
	}
	shown := views.NewTest{Call: s.ID, Draft: d, Find: r.draft().Values.Get("find")}
	ending := mcp.EndingOf(s.Result, s.Err).JSON()
	for _, reply := range ending.Members() {
		shown.Answered = true
		shown.Choices, shown.More = testfiles.Choices(secrets.Message(reply), shown.Find)
	}
	return r.show(views.NewTestPage(r.page("Save as test", tabOf(s)), shown))
}

func fillDraft(d *suite.Draft, typed url.Values) {
	lines := func(name string) (all []string) {
		for line := range strings.Lines(typed.Get(name)) {
			if line := strings.TrimSpace(line); line != "" {
				all = append(all, line)
			}
		}
		return all
	}
	if name := strings.TrimSpace(typed.Get("name")); name != "" {
		d.Name = name
	}
	if outcome := typed.Get("outcome"); outcome != "" {
		d.Outcomes = []transcript.Outcome{transcript.Outcome(outcome)}
	}
	d.Expect, d.Snapshot = lines("expect"), typed.Get("snapshot") != ""
	// Without script, a click on a value sends the form.
	if i := slices.Index(d.Expect, typed.Get("toggle")); i >= 0 {
		d.Expect = slices.Delete(d.Expect, i, i+1)
	} else {
		d.Expect = append(d.Expect, lines("toggle")...)
	}
}

func (r *request) saveTest(s calls.Status) error {
	d, err := r.draftTest(s)
	if err != nil {
		return err
	}
	form := r.in("/calls/" + url.PathEscape(s.ID) + "/test")
	if r.req.PostForm.Has("toggle") || r.req.PostForm.Has("search") {
		return r.redirect(views.WithQuery(form, "draft", r.ws.Drafts.Add(workspace.Draft{Values: r.req.PostForm})))
	}
	fillDraft(&d, r.req.PostForm)
	reply := mcp.EndingOf(s.Result, s.Err).JSON()
	if d.Snapshot && !reply.Exists() {
		return r.report(form, errors.New("the call got no reply, so there is none to keep as a snapshot"), "")
	}
	if err := testfiles.Check(d); err != nil {
		return r.report(form, err, "")
	}
	if r.conn.Source != transcript.Live {
		r.attachment(testfiles.Name, "application/yaml")
		return r.sendBytes(suite.Write(suite.Server{}, d))
	}
	masked, err := r.ws.TestFiles.Add(r.ctx, r.conn.TestServer(), d, reply)
	if err != nil {
		return r.report(form, err, "")
	}
	notice := testAdded
	if masked || r.conn.TestServer().Secrets.HasSecret(s.Request.Params) {
		notice += maskedInTests
	}
	return r.report(r.in("/tests"), nil, notice)
}

// exportSavedAsTests sends the saved calls of one server.
func (r *request) exportSavedAsTests() error {
	servers, err := r.ws.Saved.Servers(r.ctx, r.query("server"))
	switch {
	case err != nil:
		return err
	case len(servers) == 0:
		return statusError{http.StatusNotFound, errors.New("there are no saved calls to export")}
	case len(servers) > 1:
		return statusError{http.StatusBadRequest, errors.New("a test file is for one server: export each from its heading on the Saved page")}
	}
	file, snapshots, err := r.ws.Saved.Tests(r.ctx, servers[0], r.ws.Policy(), r.ws.History.Secrets())
	if err != nil {
		return err
	}
	return r.sendTests(saved.TestsName, file, snapshots)
}
