package bugreport_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"mcpscope/internal/bugreport"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

// called returns the entry of a call on stdio. Each is a second later than the one before.
func called(id int, tool, arguments, result string) *transcript.Entry {
	e := &transcript.Entry{ID: fmt.Sprint(id), Source: transcript.Tap, Transport: transcript.Stdio, Revision: "2025-06-18", Started: time.Unix(int64(id), 0),
		Request:  transcript.Request{URL: "server", Body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%s,"arguments":%s}}`, id, rawjson.String(tool), arguments)},
		Response: &transcript.Response{Body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"result":%s}`, id, result)}}
	e.Summarize()
	return e
}

func textResult(text string, isError bool) string {
	return fmt.Sprintf(`{"content":[{"type":"text","text":%s}],"isError":%t}`, rawjson.String(text), isError)
}

func reportOn(entries ...*transcript.Entry) *bugreport.Report {
	exchanges, _, _ := transcript.Pair(transcript.All(entries))
	return bugreport.New(bugreport.Input{Sources: []bugreport.Source{{Entries: entries, Exchanges: exchanges}}})
}

// markdownShape returns the kinds of the blocks, and of all else that is more than text.
func markdownShape(source string) (shape []string) {
	root := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader([]byte(source)))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if entering && !slices.Contains([]ast.NodeKind{ast.KindText, ast.KindString, ast.KindCodeSpan}, n.Kind()) {
			shape = append(shape, n.Kind().String())
		}
		return ast.WalkContinue, nil
	})
	return shape
}

// htmlShape returns the elements with the names of their attributes.
func htmlShape(source string) (shape []string) {
	root, _ := html.Parse(strings.NewReader(source))
	for n := range root.Descendants() {
		if n.Type != html.TextNode {
			shape = append(shape, n.Data)
			for _, a := range n.Attr {
				shape = append(shape, a.Key)
			}
		}
	}
	return shape
}

// sent runs a script with a stand-in for mcpscope, and returns its arguments and its input.
func sent(t rapid.TB, dir, script string, env ...string) (arguments []string, input string) {
	cmd := exec.Command("sh", "-c", `mcpscope() { printf '%s\0' "$@"; cat; }`+"\n"+`. "$0"`, filepath.Join(dir, "report.sh"))
	if err := os.WriteFile(cmd.Args[3], []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd.Env = append(env, "PATH="+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s\n%.3000s", err, out, script)
	}
	words := strings.Split(string(out), "\x00")
	return words[:len(words)-1], words[len(words)-1]
}

func TestAServersTextStaysTextInEachFormat(t *testing.T) {
	withText := func(said string) *bugreport.Report {
		said = "a\"" + said + "z"
		e := called(1, said, `{"q":`+rawjson.String(said).String()+`}`, textResult(said, true))
		e.Stderr = []transcript.StderrLine{{Text: said}}
		e.Findings = []finding.Finding{{Code: "odd", Status: finding.Warn, Title: said, Detail: said, Fix: said, Subject: said}}
		return reportOn(e, called(2, "next", "{}", "{}"))
	}
	plain, dir := withText(""), t.TempDir()
	pieces := []string{"\n", "\r", "\n```\n", "\n``````````\n", "~~~", "`", "\n# h", "\n- i", "</code></pre>", "<script>", "<img src=//h.test/x>", "<!--", "![x](http://h.test/x)",
		"http://h.test", "**", "|", "'", `"`, `\`, "$(echo ran)", "\nNOTES\necho ran\n", "\nquit\n", "\x1b[2J", "\u2028", "\u202e", "%s", " "}
	rapid.Check(t, func(t *rapid.T) {
		said := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 5).Draw(t, "pieces"), "")
		r := withText(said)
		if got, want := markdownShape(r.Markdown().Text), markdownShape(plain.Markdown().Text); !slices.Equal(got, want) {
			t.Fatalf("the Markdown is\n%v, not\n%v:\n%s", got, want, r.Markdown().Text)
		}
		if got, want := htmlShape(r.HTML().Text), htmlShape(plain.HTML().Text); !slices.Equal(got, want) {
			t.Fatalf("the HTML is\n%v, not\n%v", got, want)
		}
		arguments, input := sent(t, dir, r.Script().Text)
		params, rest, _ := strings.Cut(strings.TrimPrefix(input, "send tools/call "), "\n")
		if said = "a\"" + said + "z"; arguments[0] != "repl" || rest != "call next\n" ||
			rawjson.Value(params).Get("name").Text() != said || rawjson.Value(params).Get("arguments").Get("q").Text() != said {
			t.Fatalf("the script sends %q to %q", input, arguments)
		}
	})
}

func TestSecretsInMessagesAndStderrAreMaskedAndBecomeVariables(t *testing.T) {
	const password, short, token = "correct-horse-7", "pw1", "ghp_16C7e42F292c6912E7710c838347Ae178B4a"
	// The password has its name only in the later call.
	first := called(1, "echo", `{"text":"***bold*** `+password+`"}`, textResult("you said\n"+password, true))
	first.Stderr = []transcript.StderrLine{{Text: "got correct-horse-\x1b[36m7\x1b[0m and " + token}}
	r := reportOn(first, called(2, "login", `{"password":"`+password+`","db":{"passwd":"`+short+`"},"n":9007199254740993}`, textResult(token, false)))
	for _, format := range bugreport.Formats() {
		for _, secret := range []string{"correct-horse", short, token} {
			if text := format.Write(r).Text; strings.Contains(text, secret) {
				t.Errorf("the %s has %q:\n%s", format.Name, secret, text)
			}
		}
	}
	_, input := sent(t, t.TempDir(), r.Script().Text, "MCP_PASSWORD=mine", "MCP_PASSWD=too")
	if want := `call echo {"text":"***bold*** mine"}` + "\n" + `call login {"password":"mine","db":{"passwd":"too"},"n":9007199254740993}` + "\n"; input != want {
		t.Errorf("the script sends\n%swant\n%s", input, want)
	}
}

func TestAReportFitsItsSizeAndSaysWhatItLeftOut(t *testing.T) {
	var entries []*transcript.Entry
	for i := range bugreport.MaxExchanges {
		e := called(i, "tool", `{"text":"`+strings.Repeat("é", 11_000)+`"}`, textResult(strings.Repeat("<\x01\n", 3000), i == 0))
		for n := 150; n < 200; n++ {
			e.Stderr = append(e.Stderr, transcript.StderrLine{Text: fmt.Sprint("\x01\x02\x03 line ", n)})
		}
		e.Findings = []finding.Finding{{Code: fmt.Sprint("code-", i), Status: finding.Pass, Detail: strings.Repeat("*", 5000), Breaks: []finding.Break{{}}}}
		entries = append(entries, e)
	}
	r := reportOn(entries...)
	for name, c := range map[string]struct {
		bugreport.Document
		most int
		has  []string
	}{
		"Markdown": {r.Markdown(), bugreport.MaxMarkdown, []string{"of the 50 exchanges", `"isError": true`, "which are too long"}},
		"HTML":     {r.HTML(), bugreport.MaxHTML, []string{"20 of the 50 findings"}},
		"script":   {r.Script(), 1<<20 + 20<<10, []string{"Replay a HAR export instead"}},
	} {
		if len(c.Text) > c.most || len(c.Text) < c.most/2 || !utf8.ValidString(c.Text) {
			t.Errorf("the %s has %d bytes, with room for %d", name, len(c.Text), c.most)
		}
		for _, want := range slices.Concat(c.has, []string{"Left out", "bytes left out …]", "line 199"}) {
			if !strings.Contains(c.Text, want) {
				t.Errorf("the %s lacks %q; it left out %q", name, want, c.LeftOut)
			}
		}
	}
}

func TestArgumentsTooLongForACommandLineGoThroughAPipe(t *testing.T) {
	arguments := `{"text":"` + strings.Repeat("long ", 50_000) + `"}`
	words, input := sent(t, t.TempDir(), reportOn(called(1, "echo", arguments, "{}")).Script().Text)
	if got := strings.Join(words, " "); got != "call --command server --protocol 2025-06-18 --tool echo --args -" || input != arguments {
		t.Errorf("the script runs %.200s, with %d bytes of input", got, len(input))
	}
}
