package web

import (
	"cmp"
	"net/http"
	"slices"

	"mcpscope/internal/console/workspace"
	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/schema/form"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/views"
)

func elicitationOptions(q *workspace.Question) form.Options {
	return form.Options{SendDefaults: true, IDPrefix: "q" + q.ID}
}

func hasForm(q *workspace.Question) bool {
	return q.Method == mcp.MethodElicit && q.Params.Get("mode").Text() != "url"
}

// questions returns the open questions of a call, and those that belong to none; for "", all of
// them. posted takes the place of the one with its id.
func (v *visit) questions(call string, posted *views.Question) []views.Question {
	var questions []views.Question
	for _, q := range v.conn.Questions() {
		switch {
		case posted != nil && posted.ID == q.ID:
			questions = append(questions, *posted)
		case call != "" && q.Call != "" && q.Call != call:
		case hasForm(q):
			questions = append(questions, views.Question{Question: q, Form: form.New(q.Params.Get("requestedSchema"), nil, elicitationOptions(q))})
		default:
			questions = append(questions, views.Question{Question: q})
		}
	}
	return questions
}

func (v *visit) answerQuestion() error {
	open := v.conn.Questions()
	i := slices.IndexFunc(open, func(q *workspace.Question) bool { return q.ID == v.param("question") })
	if i < 0 {
		return v.report(v.in(""), workspace.ErrNoQuestion, "")
	}
	q := open[i]
	answer, again := v.readAnswer(q)
	switch {
	case again != nil && q.Call != "":
		return v.renderCall(http.StatusUnprocessableEntity, q.Call, again)
	case again != nil:
		return v.renderOverview(http.StatusUnprocessableEntity, v.questions("", again))
	}
	err := v.conn.Answer(q.ID, answer)
	if k := v.conn.Call(q.Call); k != nil {
		k.Await(v.ctx, callPatience)
		return v.report(v.in("/calls/"+q.Call), err, "")
	}
	return v.report(v.in(""), err, "The server has your answer.")
}

// readAnswer returns the result to send, which is absent for a refusal, or else the question to show again.
func (v *visit) readAnswer(q *workspace.Question) (rawjson.Value, *views.Question) {
	action := v.field("action")
	switch {
	case q.Method == mcp.MethodSample && action == "accept":
		return mcp.Sampled(cmp.Or(v.field("model"), "mcpscope-user"), v.field("text")), nil
	case q.Method == mcp.MethodSample:
		return nil, nil
	case action == "decline" || action == "cancel":
		return mcp.Elicited(action, nil), nil
	case !hasForm(q):
		return mcp.Elicited("accept", nil), nil
	}
	requested := q.Params.Get("requestedSchema")
	again := &views.Question{Question: q, Form: form.Parse(requested, v.r.PostForm, elicitationOptions(q))}
	values, readable := again.Form.Arguments()
	if again.Form.Acted || !readable {
		return nil, again
	}
	if result := schema.Validate(requested, values, v.ws.Settings().Limits); result.Failed() && action != "anyway" {
		again.Form.Attach(result.Faults)
		again.SendAnyway = true
		return nil, again
	}
	return mcp.Elicited("accept", values), nil
}
