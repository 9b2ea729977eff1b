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

func (v *visit) showRaw() error {
	raw := views.Raw{Values: v.draft().Values}
	p := v.page("Raw", "/raw")
	if id := cmp.Or(v.query("entry"), v.query("from")); id != "" {
		entry, err := v.entry(id)
		if err != nil {
			return err
		}
		if raw.Values == nil {
			raw.Values = url.Values{"method": {entry.Request.Method}, "body": {string(entry.Request.Body)}}
		}
		if v.query("entry") != "" {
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
	return v.show(views.RawPage(p, raw))
}

var byteEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\x[0-9a-fA-F]{2}`) })

func (v *visit) sendRaw() error {
	wait, err := config.ParseDuration(cmp.Or(strings.TrimSpace(v.field("wait")), "5"))
	if err != nil {
		return v.report(v.in("/raw"), fmt.Errorf("the wait: %w", err), "")
	}
	body := []byte(v.field("body"))
	if v.field("escapes") != "" {
		body = byteEscape().ReplaceAllFunc(body, func(escape []byte) []byte {
			b, _ := strconv.ParseUint(string(escape[2:]), 16, 8)
			return []byte{byte(b)}
		})
	}
	method := strings.ToUpper(strings.TrimSpace(v.field("method")))
	entry, err := v.conn.Raw(v.ctx, method, v.field("headers"), body, min(wait, v.ws.Settings().Limits.RequestMaximum))
	if err != nil {
		return v.report(v.in("/raw"), err, "")
	}
	return v.redirect(v.in("/raw", "entry", entry, "draft", v.ws.KeepDraft(workspace.Draft{Values: v.r.PostForm})))
}
