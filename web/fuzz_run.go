package web

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/check/fuzz"
	"mcpscope/internal/config"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/views"
)

func (r *request) showFuzz() error {
	p, draft := r.page("Fuzz", "/fuzz"), r.draft()
	f := views.Fuzz{CheckStatus: r.conn.Fuzz.Status(r.ctx), Values: draft.Values, Tools: r.listedTools()}
	f.Cap, f.Off = p.RunCap()
	switch {
	case f.Values != nil:
	case r.query("again") != "":
		f.Values = f.Form
	case r.query("tool") != "" || f.Form == nil:
		f.Values = r.req.URL.Query()
	default:
		f.Values = maps.Clone(f.Form)
		f.Values.Del("seed")
	}
	f.Cancel = r.in("/fuzz", "draft", r.query("draft"), "cancel", "true")
	if draft.Problem == "" && f.Values.Has("ask") && r.query("cancel") == "" && !f.Running {
		f.Unconfirmed = unconfirmedTools(f.Tools, f.Values)
	}
	p.Waiting = p.Waiting || f.Running
	return r.show(views.FuzzPage(p, f))
}

// listedTools returns the tools as the connection last read them.
func (r *request) listedTools() []mcp.Item {
	// Why a list has failed is on its own page.
	list, _ := r.conn.Status().Lists.Get(r.ctx, mcp.Tools)
	if list == nil {
		return nil
	}
	return list.Items
}

// unconfirmedTools returns the tools that a form has chosen, that are not read-only, and that it does not confirm.
func unconfirmedTools(tools []mcp.Item, form url.Values) (names []string) {
	for _, tool := range tools {
		if !tool.Hints().ReadOnly && slices.Contains(form["tool"], tool.Key) && !slices.Contains(form["confirmed"], tool.Key) {
			names = append(names, tool.Key)
		}
	}
	return names
}

func (r *request) startFuzz() error {
	form := r.req.PostForm
	if _, err := r.ws.Policy().RunCap(); err != nil {
		return r.report(r.in("/fuzz"), err, "")
	}
	opts, err := r.readFuzzOptions()
	if err != nil {
		return r.report(r.in("/fuzz"), err, "")
	}
	if len(unconfirmedTools(r.listedTools(), form)) > 0 {
		form.Set("ask", "true")
		return r.redirect(r.in("/fuzz", "draft", r.ws.Drafts.Add(workspace.Draft{Values: form})))
	}
	if err := r.conn.StartFuzz(opts); err != nil {
		return r.report(r.in("/fuzz"), err, "")
	}
	r.conn.Fuzz.Job().Wait(r.ctx, jobWait)
	// The form keeps its choices, but the next run must be confirmed again.
	form.Del("confirmed")
	return r.redirect(r.in("/fuzz", "draft", r.ws.Drafts.Add(workspace.Draft{Values: form})))
}

func (r *request) readFuzzOptions() (opts fuzz.Options, err error) {
	confirmed := slices.Clone(r.req.PostForm["confirmed"])
	opts = fuzz.Options{Tools: slices.Clone(r.req.PostForm["tool"]), Seed: fuzz.NewSeed()}
	// The run reads the list again, and a tool may have lost its mark since.
	opts.Confirm = func(tools []string) (bool, error) {
		return !slices.ContainsFunc(tools, func(tool string) bool { return !slices.Contains(confirmed, tool) }), nil
	}
	if len(opts.Tools) == 0 {
		return opts, errors.New("choose at least one tool")
	}
	if runs := strings.TrimSpace(r.field("runs")); runs != "" {
		opts.Runs, err = strconv.Atoi(runs)
		if err != nil || opts.Runs < 1 || opts.Runs > fuzz.MaxRuns {
			return opts, fmt.Errorf("the cases for each tool must be a whole number from 1 to %d", fuzz.MaxRuns)
		}
	}
	if seed := strings.TrimSpace(r.field("seed")); seed != "" {
		opts.Seed, err = strconv.ParseUint(seed, 10, 64)
		if err != nil {
			return opts, errors.New("the seed must be a whole number that is not negative")
		}
	}
	if hangAfter := strings.TrimSpace(r.field("hang_after")); hangAfter != "" {
		opts.HangAfter, err = config.ParseDuration(hangAfter)
		if err != nil {
			return opts, fmt.Errorf("the time for a call: %w", err)
		}
	}
	return opts, nil
}

func (r *request) stopFuzz() error {
	r.conn.Fuzz.Job().Stop()
	return r.redirect(r.in("/fuzz"))
}

func (r *request) downloadFuzz() error { return r.downloadReport("fuzz", r.conn.Fuzz.Status(r.ctx)) }

// fuzzTest returns the test of the latest report that the route names.
func (r *request) fuzzTest() ([]byte, error) {
	var findings []finding.Finding
	if report := r.conn.Fuzz.Status(r.ctx).Report; report != nil {
		findings = report.Findings
	}
	i := slices.IndexFunc(findings, func(f finding.Finding) bool { return f.Test != "" && fuzz.TestFileName(f) == r.param("file") })
	if i < 0 {
		return nil, statusError{http.StatusNotFound, errors.New("the latest report has no such test")}
	}
	return []byte(findings[i].Test), nil
}

func (r *request) downloadFuzzTest() error {
	file, err := r.fuzzTest()
	if err != nil {
		return err
	}
	return r.sendTests(r.param("file"), file, nil)
}

func (r *request) addFuzzTest() error {
	file, err := r.fuzzTest()
	if err == nil {
		err = r.ws.TestFiles.AddFile(r.ctx, r.conn.TestServer(), file)
	}
	if err != nil {
		return r.report(r.in("/fuzz"), err, "")
	}
	return r.report(r.in("/tests"), nil, testAdded)
}
