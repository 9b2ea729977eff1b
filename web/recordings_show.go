package web

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/tap"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

const recordingsListed = 50

func (r *request) showRecordings() error {
	taps, tapsErr := r.ws.History.Connections(r.ctx, transcript.Tap, recordingsListed)
	files, filesErr := r.ws.History.Connections(r.ctx, transcript.Import, recordingsListed)
	if err := cmp.Or(tapsErr, filesErr); err != nil {
		return err
	}
	p, settings := r.page("Recordings", "/recordings"), r.Manager.Settings()
	shown := views.Recordings{Target: r.query("target"), Taps: taps, Files: files, MaxBytes: settings.Limits.ImportBytes}
	if p.Allows(connect.SeeMachine) {
		self, _ := os.Executable()
		host := tap.Host{Program: cmp.Or(self, "mcpscope"), DataDir: settings.DataDir}
		host.Servers, _ = p.Servers() // the connect page says why a list cannot be read
		if host.Servers != nil {
			shown.Configured = host.Servers.Servers
		}
		shown.Setup, shown.SetupErr = host.Setup(cmp.Or(strings.TrimSpace(shown.Target), views.ExampleServer))
	}
	return r.show(views.RecordingsPage(p, shown))
}

// importHAR stores the upload as it arrives, so the browser's progress is that of the import.
func (r *request) importHAR() error {
	name, file, err := r.upload()
	var id string
	if err == nil {
		id, err = r.ws.History.Import(r.ctx, name, file, r.limits())
		if err != nil {
			err = fmt.Errorf("%q was not opened: %w", name, err)
		}
	}
	if err == nil {
		return r.redirect(r.link("/c/" + id))
	}
	// A browser that is still sending would report a lost connection, and not show the cause.
	_, _ = io.CopyN(io.Discard, r.req.Body, 2*r.limits().ImportBytes)
	return r.report(r.link("/recordings"), err, "")
}

// upload returns a form's first file, or the body itself if it is not a form.
func (r *request) upload() (name string, file io.Reader, err error) {
	parts, err := r.req.MultipartReader()
	if errors.Is(err, http.ErrNotMultipart) {
		return cmp.Or(r.query("name"), "upload.har"), r.req.Body, nil
	}
	for err == nil {
		var part *multipart.Part
		part, err = parts.NextPart()
		if err == nil && part.FileName() != "" {
			return part.FileName(), part, nil
		}
	}
	if errors.Is(err, io.EOF) {
		err = errors.New("choose a HAR file first")
	}
	return "", nil, err
}

func (r *request) showRecording() error {
	before := r.number("before", 0)
	overview, err := r.conn.Traffic.Overview(r.ctx, before)
	if err != nil {
		return err
	}
	origin, err := r.conn.Origin(r.ctx)
	if err != nil {
		return err
	}
	return r.show(views.RecordingPage(r.page("Overview", ""), overview, origin, before != 0))
}
