package web

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/suite"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/testfiles"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

const (
	testAdded     = "The test is added to the end of the file."
	maskedInTests = " A secret in it was masked, and is sent as the mask."
)

// live makes a handler of one that needs a server to call.
func live(h func(*request) error) func(*request) error {
	return func(r *request) error {
		if r.conn.Source != transcript.Live {
			return errNoPage
		}
		return h(r)
	}
}

func (r *request) showTests() error {
	file, err := r.ws.TestFiles.Get(r.ctx, r.conn.TestServer().Key)
	if err != nil {
		return err
	}
	p := r.page("Tests", "/tests")
	shown := views.Tests{File: file, Text: file.Text, Only: r.query("only"), Client: r.query("client"), Run: r.conn.Tests.Status(r.ctx)}
	if typed := r.draft().Values; typed.Has("text") {
		shown.Text, shown.Only, shown.Client = strings.ReplaceAll(typed.Get("text"), "\r\n", "\n"), typed.Get("only"), typed.Get("client")
	}
	if strings.TrimSpace(file.Text) != "" {
		shown.Parsed, shown.Fault = file.Parse()
	}
	shown.Command = p.Policy.WithSecrets(p.Connection.Profile).Command("test " + testfiles.Name)
	p.Waiting = p.Waiting || shown.Run.Running
	return r.show(views.TestsPage(p, shown))
}

// runTests saves the text, and then does what the button that was pressed says.
func (r *request) runTests() error {
	back := r.in("/tests", "only", r.field("only"), "client", r.field("client"))
	server, notice := r.conn.TestServer(), ""
	if r.req.PostForm.Has("text") {
		masked, err := r.ws.TestFiles.Save(r.ctx, server, r.field("revision"), r.field("text"))
		if err != nil {
			return r.report(back, err, "")
		}
		if masked || r.field("do") == "save" {
			notice = "The test file is saved."
		}
		if masked {
			notice += maskedInTests
		}
	}
	if r.field("do") == "save" {
		return r.report(back, nil, notice)
	}
	opts, err := r.testOptions()
	if err == nil {
		err = r.conn.StartTests(r.ctx, opts)
	}
	if fault, ok := errors.AsType[*suite.FileError](err); ok && fault.Line > 0 && fault.File == testfiles.Name {
		return r.report(back, nil, notice) // the page shows the file's faults
	}
	r.conn.Tests.Job().Wait(r.ctx, jobWait)
	return r.report(back, err, notice)
}

func (r *request) testOptions() (opts suite.Options, err error) {
	opts.Update, opts.UpdateWith = r.field("do") == "update", `"Update snapshots"`
	if only := r.field("only"); only != "" {
		opts.Only, err = regexp.Compile(only)
	}
	if err != nil {
		return opts, fmt.Errorf("the names to run are no regular expression: %w", err)
	}
	opts.Clients, err = clients.Select(strings.Fields(r.field("client")))
	return opts, err
}

func (r *request) stopTests() error {
	r.conn.Tests.Job().Stop()
	return r.redirect(r.in("/tests"))
}

func (r *request) downloadTestReport() error {
	return r.downloadReport("tests", r.conn.Tests.Status(r.ctx))
}

func (r *request) testFile() (testfiles.File, error) {
	file, err := r.ws.TestFiles.Get(r.ctx, r.param("server"))
	if err == nil && file.Version == 0 {
		err = statusError{http.StatusNotFound, errors.New("there is no such test file")}
	}
	return file, err
}

func (r *request) downloadTestFile() error {
	file, err := r.testFile()
	if err != nil {
		return err
	}
	return r.sendTests(testfiles.Name, []byte(file.Text), []byte(file.Snapshots))
}

// sendTests sends a test file, or with ?snapshots= the file that goes beside it.
func (r *request) sendTests(name string, file, snapshots []byte) error {
	switch {
	case r.query("snapshots") == "":
		r.attachment(name, "application/yaml")
		return r.sendBytes(file)
	case len(snapshots) == 0:
		return statusError{http.StatusNotFound, errors.New("these tests have no snapshots")}
	}
	r.attachment(suite.SnapshotPath(name), "application/json")
	return r.sendBytes(snapshots)
}

func (r *request) askToDeleteTestFile() error {
	file, err := r.testFile()
	if err != nil {
		return err
	}
	p := r.page("Delete a test file", "/saved")
	form := confirmationOf(r.link("/test-files/"+file.Key+"/delete"), r.link("/saved"), file.Revision())
	return r.show(views.DeleteTestFilePage(p, file, p.Allows(connect.ShareSavedCalls), form))
}

func (r *request) deleteTestFile() error {
	file, err := r.testFile()
	if err != nil {
		return err
	}
	if !r.stillHolds(file.Revision()) {
		return r.report(r.link("/test-files/"+file.Key+"/delete"), errChanged, "")
	}
	return r.report(r.link("/saved"), r.ws.TestFiles.Delete(r.ctx, file.Key), "The test file is deleted.")
}
