package question_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"mcpscope/internal/console/question"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
)

func TestAQuestionPausesItsCallUntilItCloses(t *testing.T) {
	for name, c := range map[string]struct {
		answer   rawjson.Value
		withdraw bool
		want     error
	}{
		"answered":  {answer: mcp.Elicited("decline", nil)},
		"refused":   {want: mcp.ErrRefused},
		"withdrawn": {withdraw: true, want: context.Canceled},
	} {
		synctest.Test(t, func(t *testing.T) {
			paused := ""
			queue := question.NewQueue(func() {}, func(call string) func() {
				paused = call
				return func() { paused = "" }
			})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var result rawjson.Value
			var askErr error
			go func() { result, askErr = queue.Ask(ctx, mcp.Question{Method: mcp.MethodElicit, Call: "call-1"}) }()
			synctest.Wait()
			q, err := queue.Get(queue.Open()[0].ID)
			if err != nil || paused != "call-1" {
				t.Fatalf("%s: %v; paused is %q", name, err, paused)
			}

			if c.withdraw {
				cancel()
			} else if err := queue.Answer(q, c.answer); err != nil || paused != "" {
				t.Errorf("%s: %v; paused is %q", name, err, paused)
			}
			synctest.Wait()
			if result.String() != c.answer.String() || !errors.Is(askErr, c.want) || paused != "" {
				t.Errorf("%s: %s, %v; paused is %q", name, result, askErr, paused)
			}
			if _, err := queue.Get(q.ID); !errors.Is(err, question.ErrClosed) || !errors.Is(queue.Answer(q, c.answer), question.ErrClosed) {
				t.Errorf("%s: it is still open", name)
			}
		})
	}
}

func TestOnlyAnElicitationWithoutAURLHasAForm(t *testing.T) {
	for _, c := range []struct {
		method, params string
		want           bool
	}{{mcp.MethodElicit, `{}`, true}, {mcp.MethodElicit, `{"mode":"form"}`, true}, {mcp.MethodElicit, `{"mode":"url"}`, false}, {mcp.MethodSample, `{}`, false}} {
		q := question.Question{Question: mcp.Question{Method: c.method, Params: []byte(c.params)}}
		if q.HasForm() != c.want {
			t.Errorf("%+v", c)
		}
	}
}
