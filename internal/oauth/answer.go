package oauth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// Answer is the response to a request, or its failure.
type Answer struct {
	URL     string
	Status  int // 0 if no response came
	Header  http.Header
	Body    []byte
	Err     *transport.Error
	Entries []string

	unknown bool // a recording does not hold the request, or it was given up
}

// AnswerOf returns the HTTP answer behind an error of the MCP client, or nil if there is none.
func AnswerOf(err error) *Answer {
	failure, ok := errors.AsType[*transport.Error](err)
	if !ok {
		return nil
	}
	return &Answer{Status: failure.Status, Header: failure.Header, Body: []byte(failure.Excerpt), Err: failure, Entries: failure.Entries}
}

// Send makes a request outside MCP, and reads its answer within the limit for metadata.
func Send(ctx context.Context, client *transport.Client, method, address string, header http.Header, body []byte) *Answer {
	ctx, trail := transcript.WithTrail(transport.WithMetadataLimit(transcript.WithPurpose(ctx, transcript.OAuth)))
	a := &Answer{URL: address}
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		a.Err = &transport.Error{Kind: transport.NotStarted, Message: "The URL is not valid.", Err: err}
		return a
	}
	req.Header.Set("Accept", "application/json")
	maps.Copy(req.Header, header)
	resp, err := client.Do(req)
	if err == nil {
		defer resp.Body.Close()
		a.Status, a.Header = resp.StatusCode, resp.Header
		// A stream may never end, and is no document.
		if !transport.IsStream(resp) {
			a.Body, err = transport.ReadBody(resp)
		}
	}
	if err != nil {
		failure, _ := errors.AsType[*transport.Error](err)
		a.Err = cmp.Or(failure, &transport.Error{Kind: transport.Dropped, Message: err.Error(), Err: err})
	}
	a.Entries = trail.IDs()
	return a
}

// OK reports whether the whole of a successful response arrived.
func (a *Answer) OK() bool { return a.Err == nil && a.Status/100 == 2 }

// Refused reports whether the status is 401 or 403.
func (a *Answer) Refused() bool {
	return a.Status == http.StatusUnauthorized || a.Status == http.StatusForbidden
}

// JSON returns the body if it is a JSON object.
func (a *Answer) JSON() rawjson.Value {
	return parseObject(bytes.TrimPrefix(a.Body, []byte("\xef\xbb\xbf")))
}

func parseObject(text []byte) rawjson.Value {
	if value, err := rawjson.Parse(text, 0); err == nil && value.IsObject() {
		return value
	}
	return nil
}

func (a *Answer) isDocument() bool { return a.OK() && a.JSON().Exists() }

func (a *Answer) isPage() bool {
	return strings.HasPrefix(a.Header.Get("Content-Type"), "text/html") || bytes.HasPrefix(bytes.TrimSpace(a.Body), []byte("<"))
}

// isNotDocument reports whether the server claims success with something that is not a document.
func (a *Answer) isNotDocument() bool {
	return a.Status/100 == 2 && !a.isDocument() && (a.Err == nil || a.failed(transport.Limit))
}

func (a *Answer) failed(kind transport.Kind) bool { return a.Err != nil && a.Err.Kind == kind }

func (a *Answer) statusLine() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", a.Status, http.StatusText(a.Status)))
}

// outcome describes the answer to a request for a document in a few words.
func (a *Answer) outcome() string {
	switch {
	case a.unknown:
		return "not recorded"
	case a.Err != nil:
		return strings.TrimSuffix(strings.TrimSpace(a.Err.Message+" "+a.Err.Fix), ".")
	case !a.isNotDocument():
		return a.statusLine()
	case a.isPage():
		return a.statusLine() + ", but an HTML page"
	}
	if _, err := rawjson.Parse(a.Body, 0); err != nil {
		return fmt.Sprintf("%s, but not JSON (%v)", a.statusLine(), err)
	}
	return a.statusLine() + ", but not a JSON object"
}

// Reason says why a request failed, in the server's own words where it gave any.
func (a *Answer) Reason() string {
	if a.Err != nil && a.Status == 0 {
		return a.outcome() + "."
	}
	body := a.JSON()
	words := strings.Trim(body.Get("error").Text()+": "+cmp.Or(body.Get("error_description").Text(), body.Get("errorSummary").Text(), body.Get("message").Text()), ": ")
	if words == "" && (a.Status >= 300 || a.failed(transport.Unreadable)) && !a.isPage() {
		words = string(a.Body)
	}
	words = Quote(words)
	switch {
	case words == "" && a.Err != nil && a.Status/100 == 2:
		return a.outcome() + "."
	case words == "" && a.Err != nil:
		return "It answered " + a.statusLine() + "."
	case words == "":
		return "It answered " + a.outcome() + "."
	}
	return "It answered " + a.statusLine() + ": " + words
}

// Quote makes a server's words one line of bounded length.
func Quote(words string) string { return terminal.Truncate(terminal.Line(words), 600) }

// listing names each URL with its answer, and collects the evidence.
func listing(answers []*Answer) (text string, entries []string) {
	for _, a := range answers {
		text += "\n" + a.URL + " → " + a.outcome()
		entries = append(entries, a.Entries...)
	}
	return text, entries
}
