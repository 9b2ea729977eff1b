package store

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

// An entry is packed into two columns. Text holds, verbatim, all that a search looks at; layout
// holds the lengths of those pieces and everything else. So nothing is stored twice for the search,
// and no length byte can be mistaken for a match.

// inlineBody is the largest body that stays in its entry's row.
const inlineBody = 16 << 10

type packer struct{ layout, text []byte }

func (p *packer) int(n int64) { p.layout = binary.AppendVarint(p.layout, n) }

func (p *packer) bool(b bool) {
	if b {
		p.int(1)
	} else {
		p.int(0)
	}
}

func (p *packer) string(s string) {
	p.int(int64(len(s)))
	p.layout = append(p.layout, s...)
}

func (p *packer) searchable(s, separator string) {
	p.int(int64(len(s)))
	p.text = append(append(p.text, s...), separator...)
}

func (p *packer) body(b []byte) {
	p.int(int64(len(b)))
	if len(b) <= inlineBody {
		p.text = append(append(p.text, b...), 0)
	}
}

func (p *packer) header(h transcript.Header) {
	p.int(int64(len(h)))
	for _, f := range h {
		p.searchable(f.Name, ": ")
		p.searchable(f.Value, "\n")
	}
}

func (p *packer) time(t time.Time) {
	_, offset := t.Zone()
	p.int(t.Unix())
	p.int(int64(t.Nanosecond()))
	p.int(int64(offset))
}

func phases(t *transcript.Timings) [6]*time.Duration {
	return [...]*time.Duration{&t.DNS, &t.Connect, &t.TLS, &t.Send, &t.Wait, &t.Receive}
}

func (p *packer) timings(t transcript.Timings) {
	for _, d := range phases(&t) {
		p.int(int64(*d))
	}
}

// entry packs all that has no column of its own.
func (p *packer) entry(e *transcript.Entry) {
	p.string(string(e.Transport))
	p.string(e.Revision)
	p.string(string(e.Purpose))
	p.bool(e.FromServer)
	p.time(e.Started)
	p.timings(e.Timings)
	p.searchable(e.Method, " ")
	p.searchable(e.Name, "\n")
	p.searchable(e.Request.Method, " ")
	p.searchable(e.Request.URL, "\n")
	p.string(e.Request.Proto)
	p.header(e.Request.Header)
	p.body(e.Request.Body)
	p.bool(e.Response != nil)
	if r := e.Response; r != nil {
		p.int(int64(r.Status))
		p.string(r.StatusText)
		p.string(r.Proto)
		p.string(r.Address)
		p.header(r.Header)
		p.body(r.Body)
	}
	p.bool(e.Failure != nil)
	if f := e.Failure; f != nil {
		p.string(f.Kind)
		p.searchable(f.Message, "\n")
	}
	var findings []byte
	if len(e.Findings) > 0 {
		findings, _ = json.Marshal(e.Findings) // strings alone cannot fail
	}
	p.string(string(findings))
	p.string(string(e.Extra))
	if e.ReplyAt != nil {
		p.string(e.ReplyAt.Entry)
		p.int(int64(e.ReplyAt.Event))
	}
}

// line packs what a Line shows, so that listing reads no bodies.
func (p *packer) line(e *transcript.Entry) {
	response, failure := cmp.Or(e.Response, &transcript.Response{}), cmp.Or(e.Failure, &transcript.Failure{})
	for _, s := range [...]string{
		string(e.Transport), string(e.Purpose), e.Name, e.Request.Method, e.Request.URL, failure.Message, string(Worst(e.Findings)),
	} {
		p.string(truncate(s))
	}
	p.bool(e.FromServer)
	p.time(e.Started)
	p.timings(e.Timings)
	p.int(int64(response.Status))
	p.int(int64(len(e.Request.Body)))
	p.int(int64(len(response.Body)))
	faults := 0
	for _, f := range e.Findings {
		if f.Faulty() {
			faults++
		}
	}
	p.int(int64(faults))
}

// truncate bounds a text from a server, for a line or an index.
func truncate(s string) string { return limit.Text(s, 1024) }

// Worst returns Fail or Warn, whichever is the worst among the findings, or "".
func Worst(findings []finding.Finding) finding.Status {
	for _, status := range [...]finding.Status{finding.Fail, finding.Warn} {
		for i := range findings {
			if findings[i].Status == status {
				return status
			}
		}
	}
	return ""
}

// unpacker reads what packer wrote. On damaged bytes it gives zero values and sets bad.
type unpacker struct {
	layout, text []byte
	bad          bool
	// skim passes over all strings and bodies, so that text is not needed.
	skim bool
}

func (u *unpacker) err() error {
	if u.bad {
		return damaged("an entry cannot be read")
	}
	return nil
}

func (u *unpacker) int() int64 {
	n, size := binary.Varint(u.layout)
	if size <= 0 {
		u.bad = true
		return 0
	}
	u.layout = u.layout[size:]
	return n
}

func (u *unpacker) bool() bool { return u.int() != 0 }

func (u *unpacker) cut(from *[]byte, n int64, separator int) []byte {
	if n < 0 || n > int64(len(*from)-separator) {
		u.bad = true
		return nil
	}
	piece := (*from)[:n:n]
	*from = (*from)[int(n)+separator:]
	if n == 0 {
		return nil
	}
	return piece
}

func (u *unpacker) bytes() []byte { return u.cut(&u.layout, u.int(), 0) }

func (u *unpacker) string() string {
	if text := u.bytes(); !u.skim {
		return string(text)
	}
	return ""
}

func (u *unpacker) searchable(separator int) string {
	if u.skim {
		u.int()
		return ""
	}
	return string(u.cut(&u.text, u.int(), separator))
}

// body returns the body, or the size of one that is in parts.
func (u *unpacker) body() ([]byte, int64) {
	n := u.int()
	if n > inlineBody || u.skim {
		return nil, n
	}
	return u.cut(&u.text, n, 1), 0
}

func (u *unpacker) header() (h transcript.Header) {
	for n := u.int(); n > 0 && !u.bad; n-- {
		if f := (transcript.Field{Name: u.searchable(2), Value: u.searchable(1)}); !u.skim {
			h = append(h, f)
		}
	}
	return h
}

func (u *unpacker) time() time.Time {
	t, offset := time.Unix(u.int(), u.int()), int(u.int())
	if offset == 0 {
		return t.UTC()
	}
	if _, local := t.Zone(); local == offset {
		return t
	}
	return t.In(time.FixedZone("", offset))
}

func (u *unpacker) timings() (t transcript.Timings) {
	for _, d := range phases(&t) {
		*d = time.Duration(u.int())
	}
	return t
}

// entry returns the sizes of the bodies that are in parts.
func (u *unpacker) entry(e *transcript.Entry) (requestSize, responseSize int64) {
	e.Transport, e.Revision, e.Purpose = transcript.Transport(u.string()), u.string(), transcript.Purpose(u.string())
	e.FromServer, e.Started, e.Timings = u.bool(), u.time(), u.timings()
	e.Method, e.Name = u.searchable(1), u.searchable(1)
	e.Request = transcript.Request{Method: u.searchable(1), URL: u.searchable(1), Proto: u.string(), Header: u.header()}
	e.Request.Body, requestSize = u.body()
	if u.bool() {
		e.Response = &transcript.Response{
			Status: int(u.int()), StatusText: u.string(), Proto: u.string(), Address: u.string(), Header: u.header(),
		}
		e.Response.Body, responseSize = u.body()
	}
	if u.bool() {
		e.Failure = &transcript.Failure{Kind: u.string(), Message: u.searchable(1)}
	}
	if findings := u.bytes(); findings != nil && !u.skim && json.Unmarshal(findings, &e.Findings) != nil {
		u.bad = true
	}
	e.Extra = u.bytes()
	if len(u.layout) > 0 {
		e.ReplyAt = &transcript.Place{Entry: string(u.bytes()), Event: int(u.int())}
	}
	return requestSize, responseSize
}

func (u *unpacker) line(l *Line) {
	l.Transport, l.Purpose = transcript.Transport(u.string()), transcript.Purpose(u.string())
	if l.Transport == transcript.PostMessage {
		l.Method = strings.TrimPrefix(l.Method, appMethod)
	}
	l.Name, l.HTTPMethod, l.URL, l.Failure, l.Worst = u.string(), u.string(), u.string(), u.string(), finding.Status(u.string())
	l.FromServer, l.Started, l.Timings = u.bool(), u.time(), u.timings()
	l.Status, l.RequestSize, l.Size, l.Findings = int(u.int()), u.int(), u.int(), int(u.int())
}

// nameInLine reads only the Name of a packed line.
func nameInLine(line []byte) []byte {
	u := unpacker{layout: line}
	u.bytes()
	u.bytes()
	return u.bytes()
}
