package transport

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// follow reads a request's stream, and resumes it where the server allows that.
func (s *Streamable) follow(ctx context.Context, resp *http.Response, w *waiter) *Error {
	at := newPosition()
	for emptyStreams := 0; ; emptyStreams++ {
		before := at.messages
		err := s.consume(resp, w, at)
		if w.silent == 0 && (err == nil && at.lastID == "" || err != nil && err.Kind == Dropped) {
			w.silent = time.Since(at.heard)
		}
		switch {
		case w.finished():
			return nil
		case err != nil && (err.Kind != Dropped || s.KeepDrops):
			return err
		case !w.Resume || at.lastID == "":
			return endedEarly(err, at)
		case at.messages > before:
			emptyStreams = 0
		}
		if emptyStreams >= s.Client.Limits().Resumptions {
			return s.tooManyResumptions()
		}
		if !Sleep(ctx, at.retry) {
			return Interrupted(ctx)
		}
		resp, err = s.open(ctx, w.Header, at)
		if err != nil {
			return &Error{Kind: Dropped, Err: err, Excerpt: err.Excerpt, Fix: errStreamEnded.Fix,
				Message: errStreamEnded.Message + " Resuming it failed. " + err.Message}
		}
	}
}

func endedEarly(err *Error, at *position) *Error {
	switch {
	case err != nil:
		return err
	case at.unreadable != nil:
		return &Error{Kind: Unreadable, Message: "The stream ended with no reply, after an event that is not JSON-RPC.", Excerpt: transcript.Excerpt(at.unreadable)}
	}
	return errStreamEnded
}

func (s *Streamable) tooManyResumptions() *Error {
	return LimitError(&limit.Error{What: "the server closed the stream with no message more often",
		Limit: strconv.Itoa(s.Client.Limits().Resumptions) + " times in a row", Setting: "resumptions"})
}

// open starts a GET stream, from the given position if that has an id.
func (s *Streamable) open(ctx context.Context, header http.Header, at *position) (*http.Response, *Error) {
	header = s.withSession(header)
	if at.lastID != "" {
		header.Set("Last-Event-ID", at.lastID)
	}
	return s.openStream(ctx, header)
}

func (e *endpoint) openStream(ctx context.Context, header http.Header) (*http.Response, *Error) {
	resp, err := e.do(ctx, outgoing{method: http.MethodGet, header: header})
	if err != nil {
		return nil, asError(err)
	}
	if resp.StatusCode >= 300 || !IsStream(resp) {
		content, _ := ReadBody(resp)
		return nil, explainStatus(resp, content)
	}
	return resp, nil
}

// streamStatusTimeout is how long Listen waits for the stream's status: some servers send it only with
// their first event.
const streamStatusTimeout = 250 * time.Millisecond

// Listen opens the standalone GET stream, in place of any earlier one, and keeps it open.
func (s *Streamable) Listen(ctx context.Context, header http.Header) {
	opened := make(chan struct{})
	// The stream outlives ctx, and belongs to no call or trail.
	stop, _ := s.spawn(context.Background(), func(ctx context.Context) {
		signal := sync.OnceFunc(func() { close(opened) })
		defer signal()
		s.listen(ctx, header, signal)
	})
	s.replaceListener(&stop)
	select {
	case <-opened:
	case <-time.After(streamStatusTimeout):
	case <-ctx.Done():
	}
}

func (s *Streamable) replaceListener(stop *context.CancelCauseFunc) {
	if earlier := s.stopListening.Swap(stop); earlier != nil {
		(*earlier)(ErrClosed)
	}
}

// idleStreamAge is the age from which a stream's end counts as a proxy's idle time-out, and not as a fault.
const idleStreamAge = 20 * time.Second

func (s *Streamable) listen(ctx context.Context, header http.Header, opened func()) {
	ctx, trail := transcript.WithTrail(ctx)
	at := newPosition()
	for emptyStreams := 0; ; emptyStreams++ {
		began, before := time.Now(), at.messages
		resp, err := s.open(ctx, header, at)
		opened()
		if err == nil {
			err = s.consume(resp, nil, at)
		}
		if at.messages > before || time.Since(began) > idleStreamAge {
			emptyStreams = 0
		}
		if emptyStreams >= s.Client.Limits().Resumptions {
			err = s.tooManyResumptions()
		}
		switch {
		case ctx.Err() != nil || err != nil && err.Status == http.StatusMethodNotAllowed:
			return
		case err != nil && err.Kind != Dropped && err.Kind != Timeout:
			s.handler.warn(finding.Finding{
				Code: "get-stream-lost", Title: "The standalone GET stream is not open.", Entries: trail.Last(),
				Detail: fmt.Sprintf("%s Messages that the server sends outside a call will not arrive.", err.Message),
				Fix:    "A server with no such stream answers GET with 405.",
			}, nil)
			return
		}
		if !Sleep(ctx, at.retry) {
			return
		}
	}
}
