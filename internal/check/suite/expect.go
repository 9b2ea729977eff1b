package suite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

func (t *trial) checkExpectation(ctx context.Context, e expression) {
	values, first := t.captured.values(e.uses), rawjson.Value(nil) // the first that is not true, or else true
	for v, err := range t.jq.Run(ctx, e.filter, t.reply, values...) {
		if err != nil {
			t.failExpectation(e, finding.Finding{Detail: fmt.Sprintf("%s\nThis gives an error: %s", e.text, t.reasonOf(ctx, err, e, t.reply)), Excerpt: t.excerpt()})
			return
		}
		first = v
		if !v.IsTrue() {
			break
		}
	}
	if first.IsTrue() {
		return
	}
	gave := cmp.Or(t.show(first), "nothing")
	f := finding.Finding{Detail: fmt.Sprintf("%s\nThis gives %s, and must give true.", e.text, gave)}
	miss, explained := t.jq.Explain(ctx, e.filter, t.reply, values...)
	switch {
	case gave != "false" || !explained || miss.Subject == ".":
	case miss.Met.Exists():
		f.Detail = fmt.Sprintf("%s\nThis is false: %s is %s.", e.text, miss.Subject, t.show(miss.Met))
		if miss.Wanted.Exists() {
			f.Expected, f.Found = finding.Contrast(t.hide(miss.Wanted), t.hide(miss.Met), shownValueBytes)
		}
	}
	// With no value to show, the path is often wrong, and the reply shows the right one. The length of null is 0.
	if !miss.Met.Exists() || miss.Met.IsNull() || miss.Met.String() == "0" || miss.Subject == "." {
		f.Excerpt = t.excerpt()
	}
	t.failExpectation(e, f)
}

func (t *trial) failExpectation(e expression, f finding.Finding) {
	t.fail(CodeExpectation, e.line, f)
	for _, name := range e.uses {
		if value := t.captured[name]; !value.IsString() && strings.Contains(e.text, `"{{`+name+`}}"`) {
			t.notes = append(t.notes, fmt.Sprintf(`"{{%s}}" keeps the type of its value, which is %s. For its text, write "\($%[1]s)".`, name, value.Kind()))
		}
	}
}

// capture returns the one value of an expression. It is absent if the test fails for it.
func (t *trial) capture(ctx context.Context, c capture) (value rawjson.Value) {
	gave, count := "nothing", 0
	for v, err := range t.jq.Run(ctx, c.filter, t.reply, t.captured.values(c.uses)...) {
		if err != nil {
			gave, count = "an error: "+t.reasonOf(ctx, err, c.expression, t.reply), 0
			break
		}
		value, count = v, count+1
		gave = fmt.Sprint(count, " values")
	}
	switch {
	case count == 1 && !value.IsNull():
		// Without its key, a token would not be recognised where a later reply repeats it.
		if value.IsString() && !bytes.Equal(t.hide(value), value) {
			t.conn.Options().Recorder.Secrets().Add(t.replySecrets().In(value)...)
		}
		return value
	case count == 1:
		gave = "null"
	}
	t.fail(CodeCapture, c.line, finding.Finding{Excerpt: t.excerpt(),
		Detail: fmt.Sprintf("%s: %s\nA capture must give one value that is not null, and this gives %s.", c.name, c.text, gave)})
	return nil
}

// reasonOf says why an expression did not end well on an input.
func (t *trial) reasonOf(ctx context.Context, err error, e expression, input rawjson.Value) string {
	if ctx.Err() != nil {
		return "the time for the whole run ran out" // the error would blame the server
	}
	all := rawjson.Array(append(t.captured.values(e.uses), input)...)
	masked := slices.Collect(t.hide(all).Elements())
	if _, ofValue := errors.AsType[*jq.RunError](err); !ofValue || bytes.Equal(rawjson.Array(masked...), all) {
		return err.Error()
	}
	// jq cuts the value that it quotes, and a part of a secret would not be recognised.
	for _, err := range t.jq.Run(ctx, e.filter, masked[len(e.uses)], masked[:len(e.uses)]...) {
		if err != nil {
			return err.Error()
		}
	}
	return "its text is left out, since it may quote a secret"
}
