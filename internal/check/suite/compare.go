package suite

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
	"mcpscope/internal/text/plural"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

// shownDiffLines is how much of a difference from a snapshot a finding shows.
const shownDiffLines = 60

func (t *trial) checkSnapshot(ctx context.Context, isError bool) {
	key, reply := "error", t.reply
	if !isError {
		key, reply = "result", replay.WithoutEnvelope(t.reply)
	}
	reply, fault := t.withoutIgnored(ctx, reply)
	now := t.mask(reply)
	if !bytes.Equal(now, reply) {
		t.notes = append(t.notes, "The reply holds a secret. It is masked, so the snapshot does not compare it.")
	}
	live, stored := rawjson.Object(rawjson.M(key, now)), t.Snapshots.replies[t.Name]
	if was := stored.Get(key); was.Exists() {
		// The test may have got an ignore since the snapshot was written. One that does not fit it shows as a difference.
		was, _ = t.withoutIgnored(ctx, was)
		stored = stored.With(key, t.mask(was))
	}
	changes := replay.ChangesInData(stored, live)
	differs := stored.Exists() && len(changes) > 0
	switch {
	case differs && !t.Update:
		t.failDifference(changes, stored, live)
	case fault != nil, stored.Exists() && !differs:
	case !t.Update:
		t.fail(CodeSnapshotMissing, t.snapshotLine, finding.Finding{Detail: "The test has no snapshot yet.", Excerpt: t.excerpt(),
			Fix: "If this reply is right, keep it with " + t.UpdateWith + "."})
	case len(t.faults) == 0 && ctx.Err() == nil:
		t.Snapshots.Set(t.Name, live)
		t.notes = append(t.notes, "Its snapshot is now this reply.")
	default:
		t.notes = append(t.notes, "Its snapshot was not updated, because of the finding above.")
	}
	// It comes after a difference, which is often why a path no longer fits.
	if fault != nil {
		t.fail(CodeIgnore, fault.Line, *fault)
	}
}

func (t *trial) failDifference(changes []replay.Difference, stored, live rawjson.Value) {
	changes = replay.WithoutCopies(changes)
	places := plural.Count(len(changes), "place")
	if len(changes) == replay.MaxChanges {
		places = "at least " + places
	}
	t.fail(CodeSnapshotDiffers, t.snapshotLine, finding.Finding{Detail: "The reply (+) differs from the snapshot (-) in " + places + ".",
		Excerpt: startOf(diffLines(changes, stored, live, t.hide), shownDiffLines),
		Fix:     "If the new reply is right, keep it with " + t.UpdateWith + ". If a value changes with every call, put its path under ignore."})
	if slices.ContainsFunc(changes, func(d replay.Difference) bool { return bytes.Contains(d.Recorded, []byte(redact.Masked)) }) {
		t.notes = append(t.notes, redact.Masked+" in the snapshot may stand for a value that was a secret when it was written, and is none in this run.")
	}
}

// withoutIgnored applies the test's ignore to a reply, as far as its paths fit. The fault is that of the first which does not.
func (t *trial) withoutIgnored(ctx context.Context, reply rawjson.Value) (rest rawjson.Value, fault *finding.Finding) {
	if len(t.ignore) == 0 {
		return reply, nil
	}
	var places ignored
	expanded := expand(reply, 0)
	for _, e := range t.ignore {
		input := reply
		if looksIntoText(e.text) {
			input = expanded
		}
		for path, err := range t.jq.Run(ctx, e.filter, input, t.captured.values(e.uses)...) {
			if err == nil {
				err = places.add(slices.Collect(path.Elements()), input)
			}
			if err != nil && fault == nil {
				fault = &finding.Finding{Line: e.line, Excerpt: t.excerpt(), Detail: e.text + "\nThis is no path in the reply: " + t.reasonOf(ctx, err, e, input)}
			}
		}
	}
	places.addCopies(expanded)
	rest = places.remove(reply)
	if places.whole || rest.Len() == 0 && reply.Len() > 0 {
		return reply, &finding.Finding{Line: t.ignore[0].line, Detail: "ignore leaves nothing of the reply, so the snapshot could never differ."}
	}
	return rest, fault
}

// diffLines shows each change under its path, written as ignore takes it.
func diffLines(changes []replay.Difference, stored, live rawjson.Value, hide func(rawjson.Value) rawjson.Value) (lines []string) {
	for _, d := range changes[:min(len(changes), shownDiffLines)] {
		keys, root := schema.Keys(d.Pointer), live
		if !d.Live.Exists() {
			root = stored
		}
		if len(keys) <= 1 {
			lines = append(lines, strings.Join(keys, ""))
		} else {
			lines = append(lines, jq.PathOf(root.Get(keys[0]), keys[1:]).String())
		}
		d.Recorded, d.Live = hide(d.Recorded), hide(d.Live)
		if diff := d.Lines(); diff != nil {
			for _, line := range diff {
				lines = append(lines, "  "+line)
			}
			continue
		}
		was, is := finding.Contrast(d.Recorded, d.Live, shownValueBytes*3/4)
		if d.Recorded.Exists() {
			lines = append(lines, "  - "+was)
		}
		if d.Live.Exists() {
			lines = append(lines, "  + "+is)
		}
	}
	return lines
}
