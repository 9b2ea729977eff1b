package suite

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v4"

	"mcpscope/internal/connect"
	"mcpscope/internal/text/yamltext"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// Draft is a test to be written to a file. Its texts and values are data: braces in them are not read as captures.
type Draft struct {
	Comment       string
	Name          string
	Action        Action
	Subject       string // the tool, the URI or the prompt
	Args          rawjson.Value
	Meta          rawjson.Value
	Answers       map[string][]rawjson.Value // by method
	Timeout, Wait time.Duration
	Outcomes      []transcript.Outcome // none means ok
	Expect        []string             // jq expressions; see Literal for a value in one
	Snapshot      bool
	Ignore        []string
}

// ServerOf returns how a file names a profile's server. endpoint is what the user may see of its URL or command line.
// A server with a secret there, or with a folder of its own, is left out, and goes on the command line.
func ServerOf(p connect.Profile, endpoint string) Server {
	switch t := p.Target; {
	case p.Demo != "":
		return Server{Command: "mcpscope demo"}
	case t.Name != "":
		return Server{Name: t.Name}
	case strings.Contains(endpoint, redact.Masked) || t.Dir != "":
		return Server{}
	case t.URL != "":
		return Server{URL: endpoint}
	}
	return Server{Command: endpoint}
}

// Write returns a test file. With a zero server, the file names none.
func Write(server Server, drafts ...Draft) []byte {
	root := mapping()
	add(root, "version", yamltext.Node(rawjson.Int(Version)))
	for _, field := range [][2]string{{"server", server.Name}, {"url", server.URL}, {"command", server.Command}} {
		if field[1] != "" {
			add(root, field[0], text(field[1]))
		}
	}
	add(root, "tests", draftNodes(drafts))
	return dump(root)
}

func dump(root *yaml.Node) []byte {
	out, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1), yaml.WithUnicode(isPrintable(root)))
	if err != nil {
		panic(fmt.Sprintf("suite: the nodes of a draft cannot be written: %v", err))
	}
	return out
}

// isPrintable reports whether all texts can be shown as they are. The library would not escape a mark that reverses a line.
func isPrintable(node *yaml.Node) bool {
	hidden := strings.ContainsFunc(node.Value, func(r rune) bool { return r > unicode.MaxASCII && !unicode.IsPrint(r) })
	return !hidden && !slices.ContainsFunc(node.Content, func(child *yaml.Node) bool { return !isPrintable(child) })
}

func draftNodes(drafts []Draft) *yaml.Node {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, d := range drafts {
		list.Content = append(list.Content, d.node())
	}
	return list
}

func (d Draft) node() *yaml.Node {
	test := mapping()
	test.HeadComment = strings.Join(strings.FieldsFunc(d.Comment, func(r rune) bool { return !strconv.IsPrint(r) }), " ")
	add(test, "name", text(d.Name))
	add(test, string(d.Action), text(escapeBraces(d.Subject)))
	if d.Args.Len() > 0 {
		add(test, "arguments", data(d.Args))
	}
	if d.Meta.Len() > 0 {
		add(test, "meta", data(d.Meta))
	}
	if len(d.Answers) > 0 {
		add(test, "answers", d.answersNode())
	}
	if d.Timeout > 0 {
		add(test, "timeout", text(d.Timeout.String()))
	}
	if d.Wait > 0 {
		add(test, "wait", text(d.Wait.String()))
	}
	switch outcomes, _ := rawjson.Marshal(d.Outcomes); {
	case len(d.Outcomes) > 1:
		add(test, "outcome", yamltext.Node(outcomes))
	case len(d.Outcomes) == 1 && d.Outcomes[0] != transcript.OK:
		add(test, "outcome", text(string(d.Outcomes[0])))
	}
	addLines(test, "expect", d.Expect)
	if d.Snapshot {
		add(test, "snapshot", yamltext.Node(rawjson.Bool(true)))
	}
	addLines(test, "ignore", d.Ignore)
	return test
}

func (d Draft) answersNode() *yaml.Node {
	answers := mapping()
	for _, method := range slices.Sorted(maps.Keys(d.Answers)) {
		if inTurn := d.Answers[method]; len(inTurn) == 1 {
			add(answers, method, data(inTurn[0]))
		} else {
			add(answers, method, data(rawjson.Array(inTurn...)))
		}
	}
	return answers
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func text(s string) *yaml.Node { return yamltext.Node(rawjson.String(s)) }

func data(v rawjson.Value) *yaml.Node {
	return yamltext.Node(mapStrings(v, func(s string) rawjson.Value { return rawjson.String(escapeBraces(s)) }))
}

func add(to *yaml.Node, key string, value *yaml.Node) {
	to.Content = append(to.Content, text(key), value)
}

func addLines(to *yaml.Node, key string, lines []string) {
	if len(lines) > 0 {
		list := yamltext.Node(rawjson.Strings(lines))
		list.Style = 0
		add(to, key, list)
	}
}

// Literal returns a value as it is written in an expression.
func Literal(v rawjson.Value) string {
	// In JSON two opening braces follow each other only inside a string.
	return strings.ReplaceAll(v.Compact().String(), "{{", `\u007b\u007b`)
}
