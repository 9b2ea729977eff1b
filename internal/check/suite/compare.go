package suite

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/finding"
	"mcpscope/internal/schema"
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
	if fault != nil {
		t.fail(CodeIgnore, fault.Line, *fault)
		return
	}
	now := t.mask(reply)
	if !bytes.Equal(now, reply) {
		t.notes = append(t.notes, "The reply holds a secret. It is masked, so the snapshot does not compare it.")
	}
	live, stored := rawjson.Object(rawjson.M(key, now)), t.Snapshots.replies[t.Name]
	if was := stored.Get(key); was.Exists() {
		// The file may have got an ignore since the snapshot was written. One that does not fit it shows as a difference.
		was, _ = t.withoutIgnored(ctx, was)
		stored = stored.With(key, was)
	}
	changes := slices.DeleteFunc(replay.Changes(stored, live), func(d replay.Difference) bool { return d.LayoutOnly })
	switch {
	case stored.Exists() && len(changes) == 0:
	case t.Update && len(t.faults) == 0 && ctx.Err() == nil:
		t.Snapshots.Set(t.Name, live)
		t.notes = append(t.notes, "Its snapshot is now this reply.")
	case t.Update:
		t.notes = append(t.notes, "Its snapshot was not updated, because the test fails.")
	case !stored.Exists():
		t.fail(CodeSnapshotMissing, t.snapshotLine, finding.Finding{Detail: "The test has no snapshot yet.", Excerpt: t.excerpt(),
			Fix: "If this reply is right, keep it with " + t.UpdateWith + "."})
	default:
		changes = replay.WithoutCopies(changes)
		places := english.Plural(len(changes), "place", "")
		if len(changes) == replay.MaxChanges {
			places = "at least " + places
		}
		t.fail(CodeSnapshotDiffers, t.snapshotLine, finding.Finding{Detail: "The reply (+) differs from the snapshot (-) in " + places + ".",
			Excerpt: startOf(diffLines(changes, stored, live), shownDiffLines),
			Fix:     "If the new reply is right, keep it with " + t.UpdateWith + ". If a value changes with every call, put its path under ignore."})
	}
}

// withoutIgnored applies the test's ignore to a reply. With a fault it returns the reply as it is.
func (t *trial) withoutIgnored(ctx context.Context, reply rawjson.Value) (rawjson.Value, *finding.Finding) {
	if len(t.ignore) == 0 {
		return reply, nil
	}
	var places ignored
	expanded := expand(reply, 0)
	for _, e := range t.ignore {
		for path, err := range t.jq.Run(ctx, e.filter, expanded, t.captured.values(e.uses)...) {
			if err != nil {
				return reply, &finding.Finding{Line: e.line, Detail: fmt.Sprintf("%s\nThis is no path in the reply: %s", e.text, reasonOf(ctx, err)), Excerpt: t.excerpt()}
			}
			places.add(path, expanded)
		}
		if places.whole {
			return reply, &finding.Finding{Line: e.line, Detail: e.text + "\nThis ignores the whole reply, so the snapshot could never differ."}
		}
	}
	places.addCopies(expanded)
	return places.remove(reply), nil
}

// diffLines shows each change under its path, written as ignore takes it.
func diffLines(changes []replay.Difference, stored, live rawjson.Value) (lines []string) {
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
