package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/tap"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/store"
	"mcpscope/views"
)

const recordingsListed = 50

func (v *visit) showRecordings() (err error) {
	settings := v.ws.Settings()
	r := views.Recordings{Target: v.query("target"), SeesTaps: v.ws.Scope().Taps, MaxBytes: settings.Limits.ImportBytes}
	if r.Taps, err = v.ws.Store.Connections(v.ctx, v.ws.Scope(), transcript.Tap, recordingsListed); err != nil {
		return err
	}
	if r.Files, err = v.ws.Store.Connections(v.ctx, v.ws.Scope(), transcript.Import, recordingsListed); err != nil {
		return err
	}
	if v.ws.Policy().Allows(connect.SeeMachine) {
		self, _ := os.Executable()
		r.Setup, r.SetupErr = tap.SetupFor(cmp.Or(strings.TrimSpace(r.Target), views.ExampleServer), cmp.Or(self, "mcpscope"), settings.DataDir)
	}
	return v.show(views.RecordingsPage(v.page("Recordings", "/recordings"), r))
}

// importHAR stores the upload as it arrives, so the browser's progress is that of the import.
func (v *visit) importHAR() error {
	name, file, err := v.upload()
	var id string
	if err == nil {
		if id, err = v.ws.Import(v.ctx, name, file); err != nil {
			err = fmt.Errorf("%q was not opened: %w", name, err)
		}
	}
	if err == nil {
		return v.redirect(v.link("/c/" + id))
	}
	// A browser that is still sending reports a broken line in place of the cause.
	_, _ = io.CopyN(io.Discard, v.r.Body, 2*v.ws.Settings().Limits.ImportBytes)
	return v.report(v.link("/recordings"), err, "")
}

// upload returns a form's first file, or the body itself if it is no form.
func (v *visit) upload() (name string, file io.Reader, err error) {
	parts, err := v.r.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		return cmp.Or(v.query("name"), "upload.har"), v.r.Body, nil
	}
	for err == nil {
		part, failed := parts.NextPart()
		if err = failed; err == nil && part.FileName() != "" {
			return part.FileName(), part, nil
		}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("choose a HAR file first")
	}
	return "", nil, err
}

func (v *visit) showRecording() error {
	before := store.Cursor(v.number("before", 0))
	r, err := v.conn.Recording(v.ctx, before)
	if err != nil {
		return err
	}
	return v.show(views.RecordingPage(v.page("Overview", ""), r, before != 0))
}
