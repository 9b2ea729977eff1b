package har

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"iter"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

func creator() rawjson.Value {
	return rawjson.Object(rawjson.M("name", rawjson.String("mcpscope")), rawjson.M("version", rawjson.String(buildinfo.Version)))
}

// notice tells the person who is given a file what is masked in it.
const notice = "Credentials are masked as ***. MCP messages are as they were sent, unless an entry's secretInMessage says that one was masked."

// Write writes entries as HAR 1.2. It masks nothing: entries are masked when they are recorded, and
// those for a file that may be passed on come through a transcript.Export.
// An exchange on stdio has the method STDIO, and its command line in a stdio: URL. An app's has the method POSTMESSAGE.
func Write(w io.Writer, entries iter.Seq2[*transcript.Entry, error]) error {
	o := newOutput(w)
	o.raw(fmt.Sprintf(`{"log":{"version":"1.2","creator":%s,%q:{"version":%d,"notice":%q},"entries":`, creator(), extensionKey, Version, notice))
	log := logFields{keys: map[string]bool{}, pageIDs: map[string]bool{}}
	err := o.entries(entries, func(e *transcript.Entry) {
		extra := split(e.Extra)
		log.add(extra.get("log"))
		o.entry(e, extra)
	})
	if err != nil {
		return err
	}
	for _, m := range log.fields {
		o.raw(fmt.Sprintf(",%s:%s", rawjson.String(m.Key), m.Value))
	}
	if len(log.pages) > 0 {
		o.raw(`,"pages":` + rawjson.Array(log.pages...).String())
	}
	o.raw("}}\n")
	return o.Flush()
}

// Save writes entries to a file that a user has named, for its owner alone.
func Save(path string, entries iter.Seq2[*transcript.Entry, error], export *transcript.Export) error {
	return atomicfile.SaveFrom(path, 0o600, func(w io.Writer) error { return Write(w, export.Entries(entries)) })
}

// logFields merges the other fields of "log" from several imported files. The first value of a field
// is kept, and the pages of all files are.
type logFields struct {
	fields        object
	pages         []rawjson.Value
	keys, pageIDs map[string]bool
}

func (l *logFields) add(log rawjson.Value) {
	for key, member := range log.Members() {
		if key != "pages" && !l.keys[key] {
			l.keys[key], l.fields = true, append(l.fields, rawjson.M(key, member))
		}
	}
	for page := range log.Get("pages").Elements() {
		if id := page.Get("id").Text(); !l.pageIDs[id] {
			l.pageIDs[id], l.pages = true, append(l.pages, page)
		}
	}
}

func milliseconds(d time.Duration) rawjson.Value {
	return strconv.AppendFloat(nil, float64(max(d, 0))/1e6, 'f', -1, 64)
}

// optional gives -1, which in HAR means that a phase did not take place.
func optional(d time.Duration) rawjson.Value {
	if d <= 0 {
		return rawjson.Int(-1)
	}
	return milliseconds(d)
}

func (o *output) entry(e *transcript.Entry, extra object) {
	kept := split(extra.get("har"))
	address := validURI(e)
	x := extension{
		Version: Version, ID: e.ID, Source: e.Source, Connection: e.Connection, Call: e.Call, Transport: e.Transport,
		Revision: e.Revision, Purpose: e.Purpose, FromServer: e.FromServer, Method: e.Method, Name: e.Name, Outcome: e.Outcome,
		NoResponse: e.Response == nil, Timings: e.Timings, Failure: e.Failure, Findings: e.Findings, Foreign: kept != nil,
		ReplyAt: e.ReplyAt, Trimmed: e.TrimmedEvents, Bytes: map[string][]byte{}, Extra: without(extra, "har", "log").value(),
	}
	if len(e.Stderr) > 0 {
		x.Stderr, _ = rawjson.Marshal(e.Stderr) // texts and numbers cannot fail
	}
	if address != e.Request.URL {
		x.URL = &e.Request.URL
	}
	for name, s := range byteStrings(e) {
		if !utf8.ValidString(*s) {
			x.Bytes[name] = []byte(*s)
		}
	}
	var ip rawjson.Value
	if e.Response != nil {
		x.Address, ip = e.Response.Address, rawjson.Optional(ipOf(e.Response.Address))
	}
	// The events of a stream are its content. Others have no place in HAR.
	streamed := e.Transport.IsHTTP() && e.Response != nil && len(e.Response.Body) == 0
	t := e.Timings
	o.object(kept,
		text("startedDateTime", e.Started.Format("2006-01-02T15:04:05.000000000Z07:00")),
		value("time", milliseconds(t.Total())),
		nested("request", func() { o.request(e, address, split(kept.get("request"))) }),
		nested("response", func() { o.response(e, streamed, split(kept.get("response"))) }),
		value("cache", rawjson.Object()),
		nested("timings", func() {
			o.object(split(kept.get("timings")), number("blocked", -1), value("dns", optional(t.DNS)),
				value("connect", optional(t.Connect+t.TLS)), value("ssl", optional(t.TLS)),
				value("send", milliseconds(t.Send)), value("wait", milliseconds(t.Wait)), value("receive", milliseconds(t.Receive)))
		}),
		value("serverIPAddress", ip),
		value("comment", rawjson.Optional(e.ExportNote())),
		nested(extensionKey, func() { o.object(nil, append(o.fields(x), o.events(e, !streamed))...) }))
}

func (o *output) request(e *transcript.Entry, address string, kept object) {
	r := e.Request
	mimeType := r.Header.Get("Content-Type")
	if !e.Transport.IsHTTP() {
		r.Method, r.Proto, mimeType = strings.ToUpper(string(e.Transport)), string(e.Transport), "application/json"
	}
	var postData field
	if keptData := kept.get("postData"); len(r.Body) > 0 || keptData.Exists() {
		postData = nested("postData", func() {
			o.object(split(keptData), append([]field{text("mimeType", mimeType)}, o.body("text", "_encoding", r.Body)...)...)
		})
	}
	o.object(kept, text("method", r.Method), text("url", address), text("httpVersion", r.Proto), value("cookies", rawjson.Array()),
		value("headers", pairs(r.Header)), value("queryString", pairs(query(address))), postData,
		number("headersSize", -1), number("bodySize", len(r.Body)))
}

func (o *output) response(e *transcript.Entry, streamed bool, kept object) {
	r := *cmp.Or(e.Response, &transcript.Response{})
	mimeType := cmp.Or(r.Header.Get("Content-Type"), "x-unknown")
	// Viewers show status 0 as a failure.
	if !e.Transport.IsHTTP() && e.Response != nil {
		r.Status, r.StatusText, r.Proto, mimeType = 200, "OK", string(e.Transport), "application/json"
	} else if !e.Transport.IsHTTP() && e.Failure == nil {
		r.Status, r.StatusText, r.Proto = 202, "No reply", string(e.Transport)
	}
	pieces := slices.Values([][]byte{r.Body})
	if streamed {
		pieces = eventBytes(e)
	}
	size, isText := measure(pieces)
	content := []field{number("size", size), text("mimeType", mimeType)}
	if size > 0 || e.Response != nil && !e.Partial() {
		content = append(content, o.joined("text", "encoding", pieces, isText)...)
	}
	if r.Header.Get("Content-Encoding") != "" {
		size = -1 // the compressed size is not known
	}
	var failure field
	// To other programs _error means that the HTTP exchange failed, which one without a reply need not have.
	if e.Failure != nil && (e.Failure.Kind != transcript.NoReplyKind || r.Status == 0) {
		failure = text("_error", e.Failure.Message)
	}
	o.object(kept, number("status", r.Status), text("statusText", r.StatusText), text("httpVersion", r.Proto),
		value("cookies", rawjson.Array()), value("headers", pairs(r.Header)),
		nested("content", func() { o.object(split(kept.get("content")), content...) }),
		text("redirectURL", r.Header.Get("Location")), number("headersSize", -1), number("bodySize", size), failure)
}

func eventBytes(e *transcript.Entry) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for event := range e.AllEvents() {
			if !yield(event.Raw) {
				return
			}
		}
	}
}

// measure returns the size of the pieces, and whether each is UTF-8.
func measure(pieces iter.Seq[[]byte]) (size int, isText bool) {
	isText = true
	for piece := range pieces {
		size, isText = size+len(piece), isText && utf8.Valid(piece)
	}
	return size, isText
}

func pairs(h transcript.Header) rawjson.Value {
	elements := make([]rawjson.Value, len(h))
	for i, f := range h {
		var exact rawjson.Value
		if !utf8.ValidString(f.Value) {
			exact = rawjson.String(base64.StdEncoding.EncodeToString([]byte(f.Value)))
		}
		elements[i] = rawjson.Object(rawjson.M("name", rawjson.String(f.Name)), rawjson.M("value", rawjson.String(f.Value)), rawjson.M("_base64", exact))
	}
	return rawjson.Array(elements...)
}

// query returns a URL's parameters in order.
func query(address string) (h transcript.Header) {
	address, _, _ = strings.Cut(address, "#")
	_, encoded, _ := strings.Cut(address, "?")
	decode := func(s string) string {
		if decoded, err := url.QueryUnescape(s); err == nil {
			return decoded
		}
		return s
	}
	for pair := range strings.SplitSeq(encoded, "&") {
		if name, value, _ := strings.Cut(pair, "="); pair != "" {
			h = append(h, transcript.Field{Name: decode(name), Value: decode(value)})
		}
	}
	return h
}

// validURI returns an entry's URL as HAR demands it: absolute, and with odd bytes escaped.
func validURI(e *transcript.Entry) string {
	const letters, digits = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789"
	address, prefix, allowed := e.Request.URL, "", "-._~!$&'()*+,;=:@/"
	scheme, _, absolute := strings.Cut(address, ":")
	switch {
	case e.Transport == transcript.Stdio:
		prefix = "stdio:"
	case !absolute || scheme == "" || !strings.Contains(letters, scheme[:1]) || strings.Trim(scheme, letters+digits+"+-.") != "":
		prefix = "invalid:"
	default:
		allowed += "?#[]%"
	}
	if address == "" {
		return prefix + "-"
	}
	out := append(make([]byte, 0, len(address)+16), prefix...)
	for _, b := range []byte(address) {
		if strings.IndexByte(letters+digits, b) >= 0 || strings.IndexByte(allowed, b) >= 0 {
			out = append(out, b)
		} else {
			out = fmt.Appendf(out, "%%%02X", b)
		}
	}
	return string(out)
}

// ipOf returns the IP address in "address" or "address:port", or "".
func ipOf(peer string) string {
	both, err := netip.ParseAddrPort(peer)
	if err == nil {
		return both.Addr().WithZone("").String()
	}
	address, err := netip.ParseAddr(strings.Trim(peer, "[]"))
	if err == nil {
		return address.WithZone("").String()
	}
	return ""
}
