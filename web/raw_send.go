package web

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"mcpscope/internal/config"
	"mcpscope/internal/console/workspace"
	"mcpscope/internal/transcript"
	"mcpscope/views"
)

func (r *request) showRaw() error {
	raw := views.Raw{Values: r.draft().Values}
	p := r.page("Raw", "/raw")
	if id := cmp.Or(r.query("entry"), r.query("from")); id != "" {
		entry, err := r.entry(id)
		if err != nil {
			return err
		}
		if raw.Values == nil {
			raw.Values = url.Values{"method": {entry.Request.Method}, "body": {string(entry.Request.Body)}}
		}
		if r.query("entry") != "" {
			raw.Entry, p.Pane.Marked = &entry, id
		}
	}
	if client := p.Connection.Client; raw.Values == nil && client != nil {
		example, _ := client.Prepare("tools/list", nil)
		body := example.Raw
		if p.Connection.Transport != transcript.Stdio {
			body = body.Indent()
		}
		raw.Values = url.Values{"body": {body.String()}}
	}
	return r.show(views.RawPage(p, raw))
}

var byteEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\x[0-9a-fA-F]{2}`) })

func (r *request) sendRaw() error {
	wait, err := config.ParseDuration(cmp.Or(strings.TrimSpace(r.field("wait")), "5"))
	if err != nil {
		return r.report(r.in("/raw"), fmt.Errorf("the wait: %w", err), "")
	}
	body := []byte(r.field("body"))
	if r.field("escapes") != "" {
		body = byteEscape().ReplaceAllFunc(body, func(escape []byte) []byte {
			b, _ := strconv.ParseUint(string(escape[2:]), 16, 8)
			return []byte{byte(b)}
		})
	}
	method := strings.ToUpper(strings.TrimSpace(r.field("method")))
	entry, err := r.conn.SendRaw(r.ctx, method, r.field("headers"), body, wait)
	if err != nil {
		return r.report(r.in("/raw"), err, "")
	}
	return r.redirect(r.in("/raw", "entry", entry, "draft", r.ws.Drafts.Add(workspace.Draft{Values: r.req.PostForm})))
}
