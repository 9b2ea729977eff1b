package conformance

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// listing is a list that the server declares, as far as it could be read.
type listing struct {
	*mcp.List
	err error
}

// item is a tool, a resource, a template or a prompt that is being checked.
type item struct {
	kind     mcp.Kind
	members  members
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
	l.List, l.err = r.client.List(transcript.AsOrdinaryTraffic(ctx), kind)
	r.lists[kind] = l
	if l.err == nil {
		r.recordLatency(time.Since(began) / time.Duration(len(l.Pages)))
		r.harmlessMethod, r.livenessMethod = cmp.Or(r.harmlessMethod, kind.Method), cmp.Or(r.livenessMethod, kind.Method)
	}
	switch failure, _ := asFailure(l.err); {
	case failure == nil || !r.canContinue():
	case failure.Kind == transport.Unauthorized:
		r.reportUnauthorized(failure, false)
	case failure.Kind == transport.Exited:
		r.reportServerLost(kind.Method, failure.Entries, failure, false)
	case failure.Kind != transport.Limit:
		r.disconnect()
	}
	r.judgeList(kind, l)
	r.reportUnlisted(kind, l)
	r.addTraffic(l.Findings)
}

func (r *run) judgeList(kind mcp.Kind, l *listing) {
	s, keys := r.newState("", nil), map[string]bool{}
	ownName, _, _ := strings.Cut(r.info.ServerInfo.Get("name").Text(), " ") // users do not take a whole title as the name
	s.method, s.without, s.server = kind.Method, r.Without, cmp.Or(r.target.Target.Name, ownName)
	pages := l.Pages
	if i := slices.IndexFunc(l.Findings, func(f finding.Finding) bool { return f.Code == codeCursorRepeated }); i >= 0 && l.err == nil {
		// The last page repeats an earlier one, whose items are no duplicates.
		pages = pages[:len(pages)-1]
		s.rule, s.subject, s.entries = ruleOf(codeCursorRepeated), kind.Method, l.Findings[i].Entries
		s.fault("%s", l.Findings[i].Title)
	}
	if crossed, ok := errors.AsType[*limit.Error](l.err); ok && l.PagesRead > 1 {
		s.rule, s.subject, s.entries = ruleOf(codeEndless), kind.Method, l.Entries[len(l.Entries)-1:]
		s.fault("Paging was stopped after %d pages: %v.", l.PagesRead, crossed)
		l.err = nil
	}
	for i, page := range pages {
		s.entries = l.Entries
		if len(l.Entries) >= l.PagesRead && len(l.Entries) <= l.PagesRead+1 {
			s.entries = l.Entries[i : i+1 : i+1]
		}
		s.itemsBefore = len(keys)
		judgeResult(s, kind.Method, page)
		if scope := page.Get("cacheScope"); i > 0 && s.setRule(ruleOf(codeCacheHints)) && scope.Text() != pages[0].Get("cacheScope").Text() {
			s.subject = kind.Method
			s.faultAt("/result/cacheScope", "Page %d has the cacheScope %s; expected the same as on the first page.", i+1, s.show(scope))
		}
		if !slices.Contains(r.Without, kind.Capability) {
			judgeItems(s, kind, page.Get(kind.Field), keys)
		}
		r.collect(s)
	}
	if kind == mcp.Tools && !slices.Contains(r.Without, Tools) {
		judgeToolList(s, l.List, r.only)
	}
	r.collect(s)
}

// judgeItems judges the items of one page. keys holds those of the pages before it.
func judgeItems(s *ruleState, kind mcp.Kind, page rawjson.Value, keys map[string]bool) {
	rules := rulesWhere(func(r *Rule) bool {
		return r.item != nil && (r.Group == kind.Capability || r.Group == Limits && kind == mcp.Tools) && r.appliesTo(s.rev, s.over)
	})
	for raw := range page.Elements() {
		it := &item{kind: kind, members: membersOf(raw)}
		it.key = it.members[kind.KeyField].Text()
		s.subject = it.key
		if it.key == "" {
			s.subject = unnamedItem(kind, len(keys))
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

func unnamedItem(kind mcp.Kind, index int) string {
	return kind.Field + "[" + strconv.Itoa(index) + "]"
}

// concludeItems passes or skips a rule about items that found no fault.
func (r *run) concludeItems(s *ruleState) {
	group, items, declared, failed := s.rule.Group, 0, r.info.Offers(s.rule.Group), false
	for _, kind := range mcp.Kinds() {
		if l := r.lists[kind]; kind.Capability == group {
			failed = failed || kind != mcp.Templates && (l == nil || l.err != nil)
			if l != nil {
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
