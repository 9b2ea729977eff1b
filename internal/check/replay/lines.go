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
	const headerLines = 3
	unified := bytes.TrimSuffix(diff.Diff("before", []byte(before), "now", []byte(now)), []byte("\n"))
	return strings.Split(string(unified), "\n")[headerLines:]
}
