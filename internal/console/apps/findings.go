package apps

import (
	"slices"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// methodFinding is the method of an entry that holds no message of the protocol, but what mcpscope has seen.
const methodFinding = "mcpscope/finding"

// isEffect is the Case of a finding that only follows from another.
const isEffect = "effect"

// rank puts a cause before its effects.
func (r *Run) rank(f finding.Finding) int {
	_, blocked := r.first(conformance.AppLoadBlocked)
	switch {
	case f.Code == conformance.AppOtherHost, blocked && (f.Code == conformance.AppMetaMisplaced || f.Code == conformance.AppPolicyInvalid):
		return 0
	case f.Case == isEffect:
		return 4
	case f.Status != finding.Fail:
		return 3
	case f.Code == conformance.AppScriptError:
		return 2
	}
	return 1
}

// note shows findings on the page, each fault once. entry is their evidence.
func (r *Run) note(entry string, findings ...finding.Finding) {
	for _, f := range findings {
		if r.admitFinding(f) {
			if len(f.Entries) == 0 {
				f.Entries = []string{entry}
			}
			r.status.Findings = append(r.status.Findings, f.Masked(r.opts.Recorder.Secrets.Text))
		}
	}
}

// report records what was seen, for each of its faults that is new. The entry is the evidence.
func (r *Run) report(seen rawjson.Value, findings ...finding.Finding) {
	for _, f := range findings {
		if r.admitFinding(f) {
			m := jsonrpc.NewRequest(nil, methodFinding, seen.With("name", rawjson.String(f.Code)))
			r.note(r.opts.Recorder.Single(m.Raw, true, f), f)
		}
	}
}

// admitFinding reports whether a fault is new, and has room on the page. It counts one that has none.
func (r *Run) admitFinding(f finding.Finding) bool {
	if r.knows(f) {
		return false
	}
	alike := 0
	for _, old := range r.status.Findings {
		if old.Code == f.Code && old.Status == f.Status {
			alike++
		}
	}
	if alike == maxAlike {
		r.status.MoreFindings++
	}
	return alike < maxAlike
}

func (r *Run) knows(f finding.Finding) bool {
	key := f.Masked(r.opts.Recorder.Secrets.Text).Key()
	return slices.ContainsFunc(r.status.Findings, func(old finding.Finding) bool { return old.Key() == key })
}

// first returns the first finding with a code that is on the page.
func (r *Run) first(code string) (finding.Finding, bool) {
	if i := slices.IndexFunc(r.status.Findings, func(f finding.Finding) bool { return f.Code == code }); i >= 0 {
		return r.status.Findings[i], true
	}
	return finding.Finding{}, false
}

// withdraw takes findings that no longer hold from the page. Their entries keep them.
func (r *Run) withdraw(codes ...string) {
	r.status.Findings = slices.DeleteFunc(r.status.Findings, func(f finding.Finding) bool { return slices.Contains(codes, f.Code) })
}

// observed returns the params of a report that has no more to say than its kind.
func observed(kind string) rawjson.Value {
	return rawjson.Object(rawjson.M("type", rawjson.String(kind)))
}
