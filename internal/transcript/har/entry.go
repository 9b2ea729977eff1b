package har

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// entryParts is one entry of a file, taken apart.
type entryParts struct {
	entry, request, postData, response, content, timings object
	*bulk
	// These say what is past limits.message_bytes, so that only its start was read.
	requestCut, responseCut, eventsCut bool
}

// entry returns nil for one that is skipped. What it returns shares no memory with v.
func (r *Reader) entry(v rawjson.Value, b *bulk) (*transcript.Entry, error) {
	s := entryParts{entry: split(v), bulk: b}
	s.request, s.response, s.timings = split(s.entry.get("request")), split(s.entry.get("response")), split(s.entry.get("timings"))
	s.postData, s.content = split(s.request.get("postData")), split(s.response.get("content"))
	ours := s.entry.get(extensionKey)
	if err := checkVersion(ours); err != nil {
		return nil, err
	}
	if !s.request.get("url").IsString() {
		r.warnOfEntry("it has no request with a URL, and was skipped")
		return nil, nil
	}
	e := r.readStandardFields(&s)
	x, known := readExtension(ours)
	if known {
		r.completeOwn(e, &s, &x, ours.Get("events"))
	} else {
		if ours.Exists() {
			r.warnOfEntry("its " + extensionKey + " field is damaged, and was ignored")
		}
		r.completeForeign(e, &s)
	}
	if err := r.checkSize(e, &s); err != nil {
		return nil, err
	}
	// Masking cannot read a multipart form, but finds the values that its parameters name.
	for _, f := range readHeader(s.postData.get("params")) {
		r.masker.Known.AddURL("?" + url.QueryEscape(f.Name) + "=" + url.QueryEscape(f.Value))
	}
	e.Mask(r.masker.Known)
	e.Extra = append(split(e.Extra), rawjson.M("har", r.masker.Mask(s.rest(!known || x.Foreign)))).value()
	return e, nil
}

// checkSize refuses a body that is larger than a message may be. Of a longer stream, the start is kept.
func (r *Reader) checkSize(e *transcript.Entry, s *entryParts) error {
	crossed := limit.Message(r.messageBytes)
	onlyEvents := len(e.Events) > 0 && (e.Response == nil || len(e.Response.Body) == 0)
	switch {
	case s.requestCut || s.responseCut && !onlyEvents:
		crossed.What = fmt.Sprintf("entry %d: a body is larger", r.position)
		return crossed
	case s.responseCut || s.eventsCut:
		crossed.What = "its events take more memory"
		r.warnOfEntry(crossed.Error() + ", so the later ones were left out")
		e.Extra = e.Extra.With("partial", rawjson.Bool(true))
	}
	return nil
}

// readStandardFields reads the fields that HAR defines.
func (r *Reader) readStandardFields(s *entryParts) *transcript.Entry {
	e := &transcript.Entry{
		Started: r.start(s.entry.get("startedDateTime").Text()),
		Request: transcript.Request{
			Method: s.request.get("method").Text(), URL: s.request.get("url").Text(), Proto: s.request.get("httpVersion").Text(),
			Header: readHeader(s.request.get("headers")),
		},
		Response: &transcript.Response{
			Status: int(max(0, min(numeric(s.response.get("status")), 999))), StatusText: s.response.get("statusText").Text(),
			Proto: s.response.get("httpVersion").Text(), Header: readHeader(s.response.get("headers")),
		},
	}
	e.Request.Body, s.requestCut = r.body(s.postData, s.requestText)
	e.Response.Body, s.responseCut = r.body(s.content, s.responseText)
	if e.Request.Body == nil {
		var form []string
		for _, f := range readHeader(s.postData.get("params")) {
			form = append(form, url.QueryEscape(f.Name)+"="+url.QueryEscape(f.Value))
		}
		e.Request.Body = append([]byte(nil), strings.Join(form, "&")...)
	}
	return e
}

func (r *Reader) start(text string) time.Time {
	for _, layout := range [...]string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		if _, offset := t.Zone(); err == nil && max(offset, -offset) < 24*3600 {
			r.started = t
			return t
		}
	}
	r.warnOfEntry("its startedDateTime is missing or unreadable, so its time is a guess")
	if r.started.IsZero() {
		r.started = time.Now()
	}
	return r.started
}

// numeric reads a number, also one in quotes. Anything else is -1, HAR's "unknown".
func numeric(v rawjson.Value) float64 {
	f, err := strconv.ParseFloat(strings.Trim(string(v), `"`), 64)
	if err != nil || math.IsNaN(f) {
		return -1
	}
	return f
}

// scalarText returns a header's value, which some programs write as a number.
func scalarText(v rawjson.Value) string {
	if v.Kind() == rawjson.NumberKind || v.Kind() == rawjson.BoolKind {
		return v.String()
	}
	return v.Text()
}

// readHeader leaves out HTTP/2's pseudo-headers, which repeat the method, the URL and the status.
func readHeader(list rawjson.Value) (h transcript.Header) {
	for element := range list.Elements() {
		var f transcript.Field
		for key, member := range element.Members() {
			switch key {
			case "name":
				f.Name = member.Text()
			case "value":
				f.Value = scalarText(member)
			}
		}
		if bytes.Contains(element, []byte(`"_base64"`)) {
			// _base64 has the exact bytes. It is ignored if someone has edited the value.
			exact, err := base64.StdEncoding.DecodeString(element.Get("_base64").Text())
			if err == nil && string([]rune(string(exact))) == f.Value {
				f.Value = string(exact)
			}
		}
		if f.Name != "" && f.Name[0] != ':' {
			h = append(h, f)
		}
	}
	return h
}

// body reads the text of a postData, a content or an event, up to the size of a message. long is that
// text, or nil if holder has it.
func (r *Reader) body(holder object, long *limit.Buffer) (text []byte, cut bool) {
	most := r.messageBytes
	encoded := strings.EqualFold(cmp.Or(holder.get("encoding").Text(), holder.get("_encoding").Text()), "base64")
	if encoded {
		most = encodedLength(most)
	}
	switch v := holder.get("text"); {
	case long != nil:
		cut = long.Len() > most
		text = long.TakeStart(most)
	case !v.IsString() || len(v) == len(`""`):
		return nil, false
	default:
		text = unquote(v)
		if &text[0] == &v[1] {
			text = bytes.Clone(text)
		}
		cut, text = int64(len(text)) > most, text[:min(int64(len(text)), most)]
	}
	if !encoded {
		return text, cut
	}
	decoded, ok := decodeInPlace(text)
	if !ok {
		r.warnOfEntry("a body is marked as base64 but is not, and was kept as text")
	}
	return decoded, cut
}

// encodedLength is the length of n bytes in base64.
func encodedLength(n int64) int64 { return (n + 2) / 3 * 4 }

// decodeInPlace decodes either alphabet of base64 over its own text. It leaves any other text as it is.
func decodeInPlace(text []byte) (decoded []byte, ok bool) {
	bare := bytes.TrimRight(text, "=\r\n")
	for _, encoding := range [...]*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		size, err := io.Copy(io.Discard, base64.NewDecoder(encoding, bytes.NewReader(bare)))
		if err == nil {
			// The decoder writes less than it has read, and has just read all of it without a fault.
			_, _ = io.ReadFull(base64.NewDecoder(encoding, bytes.NewReader(bare)), text[:size])
			return text[:size], true
		}
	}
	return text, false
}

// unquote is TextBytes, except that the lone surrogates \udc80 to \udcff become single bytes:
// mitmproxy writes them for bytes that are not UTF-8.
func unquote(v rawjson.Value) []byte {
	if !bytes.Contains(v, []byte(`\udc`)) {
		return v.TextBytes()
	}
	var out []byte
	start := 1
	flush := func(end int) {
		out = append(out, slices.Concat(v[:1], v[start:end], v[:1]).TextBytes()...)
	}
	for i, highEnd := 1, 0; i < len(v)-1; i++ {
		if v[i] != '\\' {
			continue
		}
		if v[i+1] == 'u' {
			switch unit, _ := strconv.ParseUint(string(v[i+2:i+6]), 16, 16); {
			case 0xd800 <= unit && unit < 0xdc00:
				highEnd = i + 6
			case 0xdc80 <= unit && unit <= 0xdcff && highEnd != i:
				flush(i)
				out, start = append(out, byte(unit)), i+6
			}
		}
		i++
	}
	flush(len(v) - 1)
	return out
}

// readExtension accepts only the names that the rest of the program knows.
func readExtension(v rawjson.Value) (x extension, ok bool) {
	if !v.IsObject() || json.Unmarshal(v.With("events", nil), &x) != nil {
		return x, false
	}
	ok = x.Version == Version && x.ID != "" &&
		slices.Contains([]transcript.Transport{transcript.HTTP, transcript.SSE, transcript.Stdio, transcript.PostMessage}, x.Transport) &&
		slices.Contains(transcript.Outcomes(), x.Outcome) &&
		!slices.ContainsFunc(x.Findings, func(f finding.Finding) bool {
			return !slices.Contains([]finding.Status{finding.Pass, finding.Warn, finding.Fail, finding.Skip}, f.Status)
		})
	return x, ok
}

// completeOwn completes an entry that we wrote.
func (r *Reader) completeOwn(e *transcript.Entry, s *entryParts, x *extension, events rawjson.Value) {
	e.ID, e.Source, e.Connection, e.Call = x.ID, x.Source, x.Connection, x.Call
	e.Transport, e.Revision, e.Purpose, e.FromServer = x.Transport, x.Revision, x.Purpose, x.FromServer
	e.Method, e.Name, e.Outcome, e.Timings, e.Failure, e.Findings = x.Method, x.Name, x.Outcome, x.Timings, x.Failure, x.Findings
	e.TrimmedEvents, e.ReplyAt = max(x.Trimmed, 0), x.ReplyAt
	e.Extra = without(split(x.Extra.Compact()), "har", "log").value()
	if x.URL != nil {
		e.Request.URL = *x.URL
	}
	if !e.Transport.IsHTTP() {
		e.Request.Method, e.Request.Proto, e.Response = "", "", &transcript.Response{Body: e.Response.Body}
		if x.Stderr.Exists() && json.Unmarshal(x.Stderr, &e.Stderr) != nil {
			e.Stderr = nil
			r.warnOfEntry("its stderr is damaged, and was ignored")
		}
	}
	e.Response.Address = x.Address
	r.readOwnEvents(e, s, events)
	if x.NoResponse {
		e.Response = nil
	}
	for name, text := range byteStrings(e) {
		if exact, ok := x.Bytes[name]; ok {
			*text = string(exact)
		}
	}
}
