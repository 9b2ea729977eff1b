package suite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"mcpscope/internal/config"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/text/yamltext"
	"mcpscope/internal/transcript"
)

// maxTests bounds a file, in which an alias makes a test of a few bytes.
const maxTests = 100_000

// The keys of a file and of a test. schema.json has the same.
var (
	fileKeys = []string{"version", "server", "url", "command", "timeout", "answers", "tests"}
	testKeys = []string{"name", "call", "read", "prompt", "arguments", "meta", "answers", "timeout", "wait", "outcome", "expect", "capture", "snapshot", "ignore"}
)

// Parse reads a test file as it was saved. Its error holds a *FileError for the first fault of each test.
func Parse(name string, data []byte) (*File, error) {
	p := &parser{file: &File{Name: name}, made: map[string]*Test{}, snapshots: map[string]int{}, filters: map[string]expression{}}
	text, _, err := textfile.Decode(data)
	if err != nil {
		return nil, &FileError{File: name, Cause: err.Error()}
	}
	root, err := p.document(text)
	if err == nil {
		err = p.readFile(root)
	}
	if err != nil {
		return nil, err
	}
	return p.file, nil
}

type parser struct {
	file      *File
	timeout   time.Duration
	converter yamltext.Converter
	made      map[string]*Test      // the latest test so far that makes each capture
	snapshots map[string]int        // the line of each test that has one, by name
	filters   map[string]expression // by their jq; many tests repeat one
}

func (p *parser) fault(line int, format string, args ...any) error {
	return &FileError{File: p.file.Name, Line: line, Cause: fmt.Sprintf(format, args...)}
}

// document returns the root of the file's only document.
func (p *parser) document(text []byte) (root *yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
			fault := yamltext.Explain(text, syntax)
			return nil, p.fault(fault.Line, "%s%s", fault.Cause, quotingHint(text, fault.Line))
		}
		switch fault := yamltext.Misread(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, p.fault(0, `the file is empty: a test file has "version: 1" and a list under "tests:"`)
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, p.fault(0, "not valid YAML: %v", err)
		case fault != nil:
			return nil, p.fault(fault.Line, "%s", fault.Cause)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, p.fault(document.Line, "a second YAML document begins here, and a test file has only one")
		default:
			root = document.Content[0]
		}
	}
}

// quotingHint explains a syntax error in a line that looks like jq.
func quotingHint(text []byte, line int) string {
	lines := strings.Split(string(text), "\n")
	if line < 1 || line > len(lines) || !slices.ContainsFunc([]string{"==", "!=", " | ", "[.", "{{"}, func(sign string) bool { return strings.Contains(lines[line-1], sign) }) {
		return ""
	}
	return "; " + quoteIt
}

const quoteIt = "put the whole value in single quotes, so that YAML reads it as text"

func (p *parser) readFile(root *yaml.Node) error {
	all, err := p.members(root, "a test file")
	if err != nil {
		return err
	}
	// The version comes first, since a newer file has keys that are unknown here.
	if err := p.checkVersion(root, all); err != nil {
		return err
	}
	if err := p.checkKeys(all, fileKeys, "the file"); err != nil {
		return err
	}
	p.timeout, err = p.duration(all, "timeout")
	if err != nil {
		return err
	}
	p.file.answers, err = p.answers(all.get("answers"), nil)
	if err = cmp.Or(err, p.readServer(all)); err != nil {
		return err
	}
	return p.readTests(cmp.Or(all.get("tests"), &yaml.Node{Kind: yaml.SequenceNode, Line: root.Line}))
}

func (p *parser) checkVersion(root *yaml.Node, all members) error {
	node := all.get("version")
	if node == nil {
		return cmp.Or(p.checkKeys(all, fileKeys, "the file"), p.fault(root.Line, `the file has no version: begin it with "version: 1"`))
	}
	switch version, _ := strconv.Atoi(node.Value); {
	case version > Version:
		return p.fault(node.Line, "the file has version %d, and this mcpscope reads version %d: upgrade it", version, Version)
	case version != Version:
		return p.fault(node.Line, "the version must be %d, not %q", Version, node.Value)
	case all.get("snapshots") != nil:
		return p.fault(0, "this file holds snapshots, not tests")
	}
	return nil
}

func (p *parser) readServer(all members) error {
	named, err := p.oneOf(all, "server", "url", "command")
	if err != nil || named == nil {
		return err
	}
	p.file.ServerLine = named.key.Line
	server := &p.file.Server
	if named.key.Value == "command" && named.value.Kind == yaml.SequenceNode {
		words, err := p.texts(named.value, "a word of command")
		server.Command = target.Join(words)
		return err
	}
	field := map[string]*string{"server": &server.Name, "url": &server.URL, "command": &server.Command}[named.key.Value]
	*field, err = p.text(named.value, named.key.Value)
	return err
}

// maxFaults is how many faults of a file are named at once.
const maxFaults = 10

func (p *parser) readTests(list *yaml.Node) error {
	switch {
	case isNull(list) || list.Kind == yaml.SequenceNode && len(list.Content) == 0:
		return p.fault(list.Line, `the file has no tests: list them under "tests:"`)
	case list.Kind != yaml.SequenceNode:
		return p.fault(list.Line, `tests must be a list: begin each test with "- "`)
	case len(list.Content) > maxTests:
		return p.fault(list.Line, "the file has more than %d tests", maxTests)
	}
	var faults []error
	for _, node := range list.Content {
		t := &Test{Line: node.Line, outcomeLine: node.Line, snapshotLine: node.Line, needs: map[string]*Test{}}
		all, err := p.members(node, "a test")
		if err == nil {
			err = p.readTest(t, all)
		}
		if err != nil && len(faults) < maxFaults {
			faults = append(faults, err)
		}
		// The captures of a faulty test count too, so that its fault is named once.
		made, _ := p.members(all.get("capture"), "capture")
		for _, m := range made {
			p.made[m.key.Value] = t
		}
		p.file.Tests = append(p.file.Tests, t)
	}
	return errors.Join(faults...)
}

func (p *parser) readTest(t *Test, all members) error {
	if err := p.checkKeys(all, testKeys, "a test"); err != nil {
		return err
	}
	for _, read := range []func(*Test, members) error{p.readRequest, p.readOutcome, p.readExpressions, p.readSnapshot} {
		if err := read(t, all); err != nil {
			return err
		}
	}
	return nil
}

func (p *parser) readRequest(t *Test, all members) error {
	named, err := p.oneOf(all, string(Call), string(Read), string(Prompt))
	if err != nil || named == nil {
		return cmp.Or(err, p.fault(t.Line, "a test needs one of call, read and prompt"))
	}
	t.action = Action(named.key.Value)
	t.subject, err = p.text(named.value, named.key.Value)
	if err = cmp.Or(err, p.useReferences(t, named.value.Line, t.subject)); err != nil {
		return err
	}
	t.Name = string(t.action) + " " + t.subject
	if name := all.get("name"); name != nil {
		t.Name, err = p.text(name, "name")
	}
	if arguments := all.get("arguments"); arguments != nil && t.action == Read {
		return p.fault(arguments.Line, "read takes no arguments: write the whole URI")
	}
	var faults [5]error
	t.args, faults[0] = p.object(t, all.get("arguments"), "arguments")
	t.meta, faults[1] = p.object(t, all.get("meta"), "meta")
	t.answers, faults[2] = p.answers(all.get("answers"), t)
	t.timeout, faults[3] = p.duration(all, "timeout")
	t.wait, faults[4] = p.duration(all, "wait")
	t.timeout = cmp.Or(t.timeout, p.timeout)
	return cmp.Or(err, cmp.Or(faults[:]...))
}

func (p *parser) readOutcome(t *Test, all members) error {
	node := all.get("outcome")
	if node == nil {
		t.outcomes = Outcomes()[:1]
		return nil
	}
	t.outcomeLine = node.Line
	names, err := p.texts(node, "outcome")
	if err != nil || len(names) == 0 {
		return cmp.Or(err, p.fault(node.Line, "outcome is empty"))
	}
	for _, name := range names {
		outcome := transcript.Outcome(name)
		switch {
		case !slices.Contains(Outcomes(), outcome):
			return p.fault(node.Line, "%q is not an outcome: use ok, tool-error, invalid-result or rpc-error", name)
		case outcome == transcript.ToolError && t.action != Call:
			return p.fault(node.Line, "only a call can end in tool-error; a %s that is refused ends in rpc-error", t.action)
		}
		t.outcomes = append(t.outcomes, outcome)
	}
	return nil
}

func (p *parser) readExpressions(t *Test, all members) (err error) {
	t.expect, err = p.expressions(t, all.get("expect"), "expect", func(expr string) string { return expr })
	if err != nil {
		return err
	}
	captures, err := p.members(all.get("capture"), "capture")
	for _, m := range captures {
		if !isCaptureName(m.key.Value) {
			return p.fault(m.key.Line, "%q cannot name a capture: use letters, digits and _, with no digit first", m.key.Value)
		}
		e, err := p.expression(t, m.value, "a capture")
		if err != nil {
			return err
		}
		t.captures = append(t.captures, capture{m.key.Value, e})
	}
	return err
}

func (p *parser) readSnapshot(t *Test, all members) (err error) {
	if node := all.get("snapshot"); node != nil {
		t.snapshotLine = node.Line
		if node.Kind != yaml.ScalarNode || node.Decode(&t.snapshot) != nil || isNull(node) {
			return p.fault(node.Line, "snapshot must be true or false")
		}
	}
	ignore := all.get("ignore")
	if ignore != nil && all.get("snapshot") == nil {
		return p.fault(ignore.Line, `ignore is about a snapshot: add "snapshot: true"`)
	}
	if other, taken := p.snapshots[t.Name]; taken && t.snapshot {
		return p.fault(t.Line, "the test at line %d is also named %q, and a snapshot is kept under its test's name", other, t.Name)
	}
	if t.snapshot {
		p.snapshots[t.Name] = t.Line
	}
	t.ignore, err = p.expressions(t, ignore, "ignore", pathsOf)
	return err
}

func (p *parser) duration(all members, key string) (time.Duration, error) {
	node := all.get(key)
	if node == nil {
		return 0, nil
	}
	d, err := config.ParseDuration(node.Value)
	if err != nil {
		return 0, p.fault(node.Line, "%s: %v", key, err)
	}
	return d, nil
}

// answers reads those of a test, or with a nil test those of the file.
func (p *parser) answers(node *yaml.Node, t *Test) (answers, error) {
	all, err := p.members(node, "answers")
	if err = cmp.Or(err, p.checkKeys(all, []string{mcp.MethodElicit, mcp.MethodSample, mcp.MethodRoots}, "answers")); err != nil {
		return nil, err
	}
	read := answers{}
	for _, m := range all {
		method := m.key.Value
		if m.value.Kind == yaml.SequenceNode && t == nil {
			return nil, p.fault(m.value.Line, "only a test can have a list of answers; here, one answer serves every question")
		}
		read[method], err = p.value(cmp.Or(t, &Test{}), m.value)
		if err != nil {
			return nil, err
		}
		if cause := checkAnswers(method, read[method]); cause != "" {
			return nil, p.fault(m.value.Line, "%s", cause)
		}
	}
	return read, nil
}
