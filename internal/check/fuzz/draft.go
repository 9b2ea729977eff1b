package fuzz

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"strings"
	"unicode"

	"mcpscope/internal/check/suite"
	"mcpscope/internal/finding"
	"mcpscope/internal/schema/sample"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// maxDrafts bounds the calls of one test file.
const maxDrafts = 200

func (r *run) testServer() suite.Server {
	return suite.ServerOf(r.conn.Profile(), r.conn.Scrub(r.conn.Endpoint()))
}

// draft returns a test that allows a result and a proper refusal, since either is a fix.
func (t *toolRun) draft(name string, c sample.Case) suite.Draft {
	d := suite.Draft{Name: name, Action: suite.Call, Subject: t.tool.Key, Args: c.Value,
		Outcomes: []transcript.Outcome{transcript.OK, transcript.ToolError, transcript.RPCError}}
	for method, answer := range t.conn.Profile().Answers {
		if d.Answers == nil {
			d.Answers = map[string][]rawjson.Value{}
		}
		d.Answers[method] = []rawjson.Value{answer}
	}
	return d
}

func (t *toolRun) testOf(b *bug) string {
	if len(b.before) >= maxDrafts {
		return ""
	}
	var drafts []suite.Draft
	for i, c := range b.before {
		drafts = append(drafts, t.draft(fmt.Sprintf("%s, call %d before the failure", t.tool.Key, i+1), c))
	}
	d := t.draft(t.tool.Key+" "+expectation(b.code), b.Case)
	switch {
	case b.expect != "":
		d.Expect = []string{b.expect}
		if b.code == CodeException {
			// The bug is still there if the SDK has only been told to hide the exception's text.
			d.Expect = append(d.Expect, "all(.. | strings; test("+suite.Literal(rawjson.String(hiddenException))+") | not)")
		}
	case b.code == CodeInternalError || b.code == CodeWrongRefusal:
		d.Expect = []string{fmt.Sprintf(".code != %d", jsonrpc.CodeInternalError)}
	case b.code == CodeHang || b.code == CodeSlow:
		d.Timeout = t.HangAfter
	case b.code == CodeStrayOutput:
		d.Comment = "In a test, stray output is a warning. Run this file with --fail-on warnings."
	case b.late:
		d.Comment, d.Wait = "The process ends after its reply.", 2*t.ExitWait
	}
	return string(suite.Write(t.testServer(), append(drafts, d)...))
}

// expectation returns the end of the name of a test.
func expectation(code string) string {
	switch code {
	case CodeCrash:
		return "does not end the process"
	case CodeHang, CodeSlow:
		return "replies in time"
	case CodeInternalError, CodeWrongRefusal:
		return "reports no internal error"
	case CodeException:
		return "handles its errors"
	case CodeStackTrace:
		return "shows no stack trace"
	case CodeInvalidResult:
		return "returns a valid result"
	case CodeStrayOutput:
		return "writes only JSON-RPC to stdout"
	}
	return "sends a reply that can be read"
}

func (t *toolRun) testOfAccepted(trials []*trial) string {
	var drafts []suite.Draft
	for _, tr := range trials {
		d := t.draft(strings.TrimSpace(fmt.Sprintf("%s refuses what breaks %q at %s", t.tool.Key, tr.Fault.Rule, cmp.Or(tr.Fault.Pointer, "/"))), tr.Case)
		d.Outcomes = []transcript.Outcome{transcript.ToolError, transcript.RPCError}
		drafts = append(drafts, d)
	}
	return string(suite.Write(t.testServer(), drafts...))
}

// TestFileName returns a name for the file with a finding's test. The same test always gets the same name.
func TestFileName(f finding.Finding) string {
	tool := strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, limit.Start(f.Subject, 60))
	// The line with the server is left out, since a port may change between runs.
	_, tests, _ := strings.Cut(f.Test, "\ntests:")
	return fmt.Sprintf("%s-%s-%08x.yaml", tool, strings.TrimPrefix(f.Code, "fuzz-"), crc32.ChecksumIEEE([]byte(tests)))
}
