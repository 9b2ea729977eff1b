package replay

import (
	"bytes"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// maxLineDiff is the size of the largest text that is compared line by line.
const maxLineDiff = 2 << 20

// Lines returns the difference of two texts of several lines as a unified diff with no header: each line starts
// with "+", "-", " " or "@@". It is nil for any other two values.
func (d Difference) Lines() []string {
	if !d.Recorded.IsString() || !d.Live.IsString() || max(len(d.Recorded), len(d.Live)) > maxLineDiff {
		return nil
	}
	before, now := d.Recorded.Text()+"\n", d.Live.Text()+"\n"
	if strings.Count(before, "\n") < 3 || strings.Count(now, "\n") < 3 || before == now {
		return nil
	}
	return unifiedDiff([]byte(before), []byte(now))
}

// unifiedDiff takes two texts that end with a line feed.
func unifiedDiff(before, now []byte) []string {
	const headerLines = 3
	lines := strings.Split(string(bytes.TrimSuffix(diff.Diff("before", before, "now", now), []byte("\n"))), "\n")
	return lines[min(headerLines, len(lines)):]
}
