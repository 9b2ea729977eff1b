package suite

import (
	"context"
	"fmt"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/rawjson"
)

func (t *trial) checkExpectation(ctx context.Context, e expression) {
	values, gave := t.captured.values(e.uses), "nothing"
	for v, err := range t.jq.Run(ctx, e.filter, t.reply, values...) {
		if err != nil {
			t.fail(CodeExpectation, e.line, finding.Finding{Detail: fmt.Sprintf("%s\nThis gives an error: %s", e.text, reasonOf(ctx, err)), Excerpt: t.excerpt()})
			return
		}
		gave = t.show(v)
		if !v.IsTrue() {
			break
		}
	}
	if gave == "true" {
		return
	}
	f := finding.Finding{Detail: fmt.Sprintf("%s\nThis gives %s, and must give true.", e.text, gave)}
	miss, explained := t.jq.Explain(ctx, e.filter, t.reply, values...)
	switch {
	case gave != "false" || !explained || miss.Subject == ".":
	case miss.Met.Exists():
		f.Detail = fmt.Sprintf("%s\nThis is false: %s is %s.", e.text, miss.Subject, t.show(miss.Met))
		if miss.Wanted.Exists() {
			f.Expected, f.Found = finding.Contrast(t.mask(miss.Wanted), t.mask(miss.Met), shownValueBytes)
		}
	}
	// With no value to show, the path is often wrong, and the reply shows the right one. The length of null is 0.
	if !miss.Met.Exists() || miss.Met.IsNull() || miss.Met.String() == "0" || miss.Subject == "." {
		f.Excerpt = t.excerpt()
	}
	t.fail(CodeExpectation, e.line, f)
}

// capture returns the one value of an expression. It is absent if the test fails for it.
func (t *trial) capture(ctx context.Context, c capture) (value rawjson.Value) {
	gave, count := "nothing", 0
	for v, err := range t.jq.Run(ctx, c.filter, t.reply, t.captured.values(c.uses)...) {
		if err != nil {
			gave, count = "an error: "+reasonOf(ctx, err), 0
			break
		}
		value, count = v, count+1
		gave = fmt.Sprint(count, " values")
	}
	switch {
	case count == 1 && !value.IsNull():
		return value
	case count == 1:
		gave = "null"
	}
	t.fail(CodeCapture, c.line, finding.Finding{Excerpt: t.excerpt(),
		Detail: fmt.Sprintf("%s: %s\nA capture must give one value that is not null, and this gives %s.", c.name, c.text, gave)})
	return nil
}

// reasonOf says why an expression did not end well. The error of a run's time-out would blame the server.
func reasonOf(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return "the time for the whole run ran out"
	}
	return err.Error()
}
