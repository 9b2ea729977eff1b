package replay

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

// link is the scope within which ids are unique.
type link struct{ connection, session string }

// address names a message within its link.
type address struct {
	link
	key string
}

// loose is a message from the server outside the entry of any request: on the stream of HTTP+SSE,
// on a stream that was resumed or stands alone, or on stdio.
type loose struct {
	link
	message *jsonrpc.Message
	at      time.Time
}

type asked struct {
	loose
	server   string
	question *Question
	during   *Exchange // nil if it is loose
}

// pairing sorts the messages of entries. A stream's entry comes before those of the requests that
// it answers, so they are matched at the end.
type pairing struct {
	exchanges []*Exchange
	loose     []loose
	asked     []asked
	answers   map[address][]*jsonrpc.Message // the client's responses
}

func (p *pairing) add(e *transcript.Entry) {
	if e.Purpose == transcript.OAuth || e.Purpose == transcript.Check || e.Purpose == transcript.Gap {
		return
	}
	l, server := linkOf(e), serverOf(e)
	sent, _ := jsonrpc.Parse(e.Request.Body, 0)
	if e.FromServer {
		for _, m := range sent {
			p.hear(loose{l, m, e.Started}, server, nil)
		}
		sent = slices.Collect(e.Received())
	}
	var own []*Exchange
	for _, m := range sent {
		switch {
		case m.IsResponse():
			if p.answers == nil {
				p.answers = map[address][]*jsonrpc.Message{}
			}
			at := address{l, jsonrpc.Key(m.ID)}
			p.answers[at] = append(p.answers[at], m)
		case m.IsRequest() && !e.FromServer && isMCP(e, m):
			x := &Exchange{Entry: e.ID, Server: server, Session: e.Request.Header.Get(transport.SessionHeader), Request: m, Failure: e.Failure,
				link: l, began: e.Started, ended: e.Started.Add(e.Timings.Total())}
			if e.Response != nil {
				x.Status = e.Response.Status
			}
			own = append(own, x)
		}
	}
	if p.exchanges = append(p.exchanges, own...); e.FromServer {
		return
	}
	each := func(text []byte, at time.Time) {
		messages, _ := jsonrpc.Parse(text, 0)
		for _, m := range messages {
			p.hear(loose{l, m, at}, server, own)
		}
	}
	for _, event := range e.Events {
		each(e.Fields(event).Data, e.Started.Add(event.At))
	}
	if e.Response != nil {
		each(e.Response.Body, e.Started.Add(e.Timings.Total()))
	}
}

// isMCP tells MCP from the other JSON-RPC in a browser's recording.
func isMCP(e *transcript.Entry, m *jsonrpc.Message) bool {
	return e.Transport != transcript.HTTP || e.Revision != "" ||
		m.Version.Exists() && (m.Method == methodInitialize || m.Method == "ping" || strings.Contains(m.Method, "/"))
}

// hear takes a message from the server. own are the requests of its entry.
func (p *pairing) hear(l loose, server string, own []*Exchange) {
	m := l.message
	var during *Exchange
	if len(own) > 0 {
		during = own[0]
	}
	switch {
	case m.IsRequest():
		p.asked = append(p.asked, asked{l, server, &Question{Method: m.Method, Params: m.Params}, during})
		return
	case m.IsNotification() && during != nil:
		during.Notifications = append(during.Notifications, m)
		return
	case m.IsResponse():
		key := jsonrpc.Key(m.ID)
		for _, x := range own {
			if x.Reply == nil && (key == jsonrpc.Key(x.Request.ID) || key == "" && m.Error != nil && m.Version.Exists()) {
				x.Reply = m
				return
			}
		}
	}
	if m.IsResponse() || m.Method == methodProgress {
		p.loose = append(p.loose, l)
	}
}

func (p *pairing) finish() {
	slices.SortStableFunc(p.exchanges, func(a, b *Exchange) int { return a.began.Compare(b.began) })
	waiting, byToken, byLink := map[address][]*Exchange{}, map[address][]*Exchange{}, map[link][]*Exchange{}
	for _, x := range p.exchanges {
		if at := (address{x.link, jsonrpc.Key(x.Request.ID)}); x.Reply == nil && x.Status < 300 {
			waiting[at] = append(waiting[at], x)
		}
		if token := jsonrpc.Key(x.Request.Params.Get("_meta").Get("progressToken")); token != "" {
			byToken[address{x.link, token}] = append(byToken[address{x.link, token}], x)
		}
		byLink[x.link] = append(byLink[x.link], x)
	}
	for _, l := range p.loose {
		if m := l.message; !m.IsResponse() {
			if x := latest(byToken[address{l.link, jsonrpc.Key(m.Params.Get("progressToken"))}], l.at); x != nil {
				x.Notifications = append(x.Notifications, m)
			}
		} else if at := (address{l.link, jsonrpc.Key(m.ID)}); len(waiting[at]) > 0 {
			x := waiting[at][0]
			x.Reply, x.ended, waiting[at] = m, l.at, waiting[at][1:]
		}
	}
	for _, a := range p.asked {
		if at := (address{a.link, jsonrpc.Key(a.message.ID)}); len(p.answers[at]) > 0 {
			a.question.Answer, p.answers[at] = p.answers[at][0].Result, p.answers[at][1:]
		}
		if x := latest(byLink[a.link], a.at); a.during == nil && x != nil && !x.ended.Before(a.at) && x.Request.Method == methodCallTool {
			a.during = x
		}
		if a.during != nil {
			a.during.Questions = append(a.during.Questions, a.question)
		}
	}
}

// latest returns the last exchange that had begun at a time, or else the first.
func latest(exchanges []*Exchange, at time.Time) *Exchange {
	if len(exchanges) == 0 {
		return nil
	}
	later, _ := slices.BinarySearchFunc(exchanges, at, func(x *Exchange, at time.Time) int { return cmp.Or(x.began.Compare(at), -1) })
	return exchanges[max(0, later-1)]
}

func linkOf(e *transcript.Entry) link {
	l := link{cmp.Or(e.Extra.Get("origin").Get("connection").Text(), e.Connection), e.Request.Header.Get(transport.SessionHeader)}
	if e.Transport == transcript.Stdio || l.session != "" {
		return l
	}
	// Over HTTP+SSE the session is the URL that the stream names for posts.
	u, err := url.Parse(e.Request.URL)
	for _, event := range e.Events[:min(len(e.Events), 8)] {
		if fields := e.Fields(event); fields.Type == "endpoint" && err == nil {
			u, err = u.Parse(string(bytes.TrimSpace(fields.Data)))
			break
		}
	}
	if err == nil {
		u.User, u.Fragment = nil, ""
		l.session = transcript.MaskURL(u.String())
	}
	return l
}

func serverOf(e *transcript.Entry) string {
	u, err := url.Parse(e.Request.URL)
	switch {
	case e.Transport == transcript.Stdio || err != nil:
		return e.Request.URL
	case e.Transport == transcript.SSE:
		return transport.Origin(u) // the stream and the posts have different paths
	}
	return transport.Origin(u) + strings.TrimSuffix(u.EscapedPath(), "/")
}
