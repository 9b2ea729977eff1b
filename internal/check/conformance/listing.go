package conformance

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// listing is a list that the server declares, as far as it could be read.
type listing struct {
	*mcp.List
	err error
}

// item is a tool, a resource, a template or a prompt under judgement.
type item struct {
	kind mcp.Kind
	members
	key      string
	repeated bool // an earlier item has its key

	schemas []*toolSchema // read on demand
}

func asFailure(err error) (*transport.Error, bool) { return errors.AsType[*transport.Error](err) }

func (r *run) count(kind mcp.Kind) int {
	if l := r.lists[kind]; l != nil {
		return len(l.Items)
	}
	return 0
}

// list reads a list that the server declares, and judges its pages and items.
func (r *run) list(kind mcp.Kind) {
	if !r.info.Offers(kind.Capability) || !r.ready() {
		return
	}
	ctx := r.ctx
	if deadline, ok := ctx.Deadline(); ok {
		// A list that hangs must leave time for the rest.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	began := time.Now()
	l := &listing{}
	l.List, l.err = r.client.List(ctx, kind)
	if r.lists[kind] = l; l.err == nil {
		r.pace(time.Since(began) / time.Duration(len(l.Pages)))
		if r.ordinary == "" {
			r.ordinary = kind.Method
		}
		if r.fence == "" {
			r.fence = kind.Method
		}
	}
	switch failure, _ := asFailure(l.err); {
	case failure == nil || !r.goesOn():
	case failure.Kind == transport.Unauthorized:
		r.lockedOut(failure, false)
	case failure.Kind == transport.Exited:
		r.casualty(kind.Method, failure.Entries, failure, false)
	case failure.Kind != transport.Limit:
		r.disconnect()
	}
	r.judgeList(kind, l)
}

func (r *run) judgeList(kind mcp.Kind, l *listing) {
	s, keys := r.scene("", nil), map[string]bool{}
	pages := l.Pages
	if i := slices.IndexFunc(l.Findings, func(f finding.Finding) bool { return f.Code == codeCursorRepeated }); i >= 0 {
		// The last page repeats an earlier one, whose items are no duplicates.
		pages = pages[:len(pages)-1]
		s.rule, s.subject, s.entries = ruleOf(codeCursorRepeated), kind.Method, l.Findings[i].Entries
		s.fault("%s", l.Findings[i].Title)
	}
	if crossed, ok := errors.AsType[*limit.Error](l.err); ok && len(pages) > 1 {
		s.rule, s.subject, s.entries = ruleOf(codeEndless), kind.Method, l.Entries[len(l.Entries)-1:]
		s.fault("Paging was stopped after %d pages: %v.", len(pages), crossed)
		l.err = nil
	}
	for i, page := range pages {
		if s.entries = l.Entries; len(l.Entries) >= len(l.Pages) && len(l.Entries) <= len(l.Pages)+1 {
			s.entries = l.Entries[i : i+1 : i+1]
		}
		judgeResult(s, kind.Method, page)
		if scope := page.Get("cacheScope"); i > 0 && s.turnTo(ruleOf(codeCacheHints)) && scope.Text() != pages[0].Get("cacheScope").Text() {
			s.subject = kind.Method
			s.faultAt("/result/cacheScope", "Page %d has the cacheScope %s, which is not that of the first.", i+1, s.show(scope))
		}
		if !slices.Contains(r.Without, kind.Capability) {
			judgeItems(s, kind, page.Get(kind.Field), keys)
		}
		r.keep(s)
	}
	r.keep(s)
}

// judgeItems judges the items of one page. keys holds those of the pages before it. A session is spared
// the rules that are slow or only warn.
func judgeItems(s *scene, kind mcp.Kind, page rawjson.Value, keys map[string]bool) {
	rules := slices.DeleteFunc(slices.Clone(table()), func(r *Rule) bool {
		return r.item == nil || r.Group != kind.Capability || !s.turnTo(r) || s.live && (r.costly || r.Level != finding.Fail)
	})
	for raw := range page.Elements() {
		it := &item{kind: kind, members: membersOf(raw)}
		it.key = it.get(kind.KeyField).Text()
		if s.subject = it.key; it.key == "" {
			s.subject = kind.Field + "[" + strconv.Itoa(len(keys)) + "]"
		}
		it.repeated = it.key != "" && keys[it.key]
		if it.repeated {
			keys["\x00"+strconv.Itoa(len(keys))] = true // so that len(keys) stays the next item's place
		} else {
			keys[s.subject] = true
		}
		for _, s.rule = range rules {
			s.rule.item(s, it)
		}
	}
}

// concludeItems says how a rule about items fared that found no fault.
func (r *run) concludeItems(s *scene) {
	group, items, declared, failed := s.rule.Group, 0, r.info.Offers(s.rule.Group), false
	for _, kind := range mcp.Kinds() {
		if l := r.lists[kind]; kind.Capability == group {
			if failed = failed || kind != mcp.Templates && (l == nil || l.err != nil); l != nil {
				items += len(l.Items)
				s.entries = append(s.entries, l.Entries[:min(len(l.Entries), 1)]...)
			}
		}
	}
	switch {
	case slices.Contains(r.Without, group):
		s.skip("The %s were left out of this check.", group)
	case !declared:
		s.skip("The server does not declare %s.", group)
	case failed:
		s.skip("The %s could not be listed.", group)
	case items == 0:
		s.skip("The server lists no %s.", group)
	default:
		s.pass("")
	}
}
