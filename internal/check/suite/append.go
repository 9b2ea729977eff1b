package suite

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Append returns the text of a test file with the tests of another, which is from Write. All that the text has stays as
// it is, comments too. Its error is a *FileError.
func Append(name string, text, written []byte) ([]byte, error) {
	p := &parser{file: &File{Name: name}}
	root, err := p.document(text)
	if err != nil {
		return nil, err
	}
	all, err := p.members(root, "a test file")
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(strings.Lines(strings.TrimSuffix(string(text), "\n") + "\n"))
	at, margin := len(lines), "  "
	switch i := slices.IndexFunc(all, func(m member) bool { return m.key.Value == "tests" }); {
	case i < 0:
		lines, at = append(lines, "tests:\n"), at+1
	case root.Style&yaml.FlowStyle != 0 || all[i].value.Style&yaml.FlowStyle != 0:
		return nil, p.fault(all[i].key.Line, `a test can be added only to a list in which each test begins with "- " on a line of its own`)
	default:
		if i+1 < len(all) {
			at = all[i+1].key.Line - 1
		}
		for _, line := range lines[all[i].key.Line:at] {
			if rest := strings.TrimLeft(line, " "); strings.HasPrefix(rest, "-") {
				margin = line[:len(line)-len(rest)]
				break
			}
		}
	}
	var added strings.Builder
	_, tests, _ := bytes.Cut(written, []byte("\ntests:\n"))
	for line := range bytes.Lines(tests) {
		added.WriteString(margin + strings.TrimPrefix(string(line), "  "))
	}
	return []byte(strings.Join(slices.Insert(lines, at, added.String()), "")), nil
}
