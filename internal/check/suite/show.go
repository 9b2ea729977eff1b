package suite

import (
	"slices"
	"strings"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/transcript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// How much of a value and of a reply a finding shows.
const (
	shownValueBytes = 200
	shownReplyLines = 20
)

// mask hides the secrets in a value for a snapshot.
func (t *trial) mask(v rawjson.Value) rawjson.Value {
	return t.conn.Options().Recorder.Secrets().Message(v)
}

// hide is mask for a finding, which may show a value of the reply without the key that makes it a secret. It comes
// before any cut, since a part of a secret would not be recognised.
func (t *trial) hide(v rawjson.Value) rawjson.Value { return t.replySecrets().Message(v) }

// replySecrets returns the connection's secrets, and those that the reply holds.
func (t *trial) replySecrets() *redact.Secrets {
	if t.secrets == nil {
		known := t.conn.Options().Recorder.Secrets()
		t.secrets = known
		for start, end := range known.Places(t.reply) {
			if t.secrets == known {
				t.secrets = known.Clone()
			}
			t.secrets.AddFromJSON(string(t.reply[start:end]))
		}
	}
	return t.secrets
}

func (t *trial) show(v rawjson.Value) string { return t.hide(v).Excerpt(shownValueBytes) }

// excerpt returns the start of the reply: the text of an error, and JSON for any other.
func (t *trial) excerpt() string {
	const most = 16 << 10
	reply := t.hide(replay.WithoutEnvelope(t.reply))
	if t.result.Outcome == transcript.ToolError && reply.Get("content").Len() == 1 {
		if text := childAt(reply, []string{"content", "0", "text"}); text.IsString() {
			return startOf(strings.Split(text.Text(), "\n"), shownReplyLines)
		}
	}
	if compact := reply.Compact(); len(compact) <= shownValueBytes/2 {
		return compact.String()
	}
	var text []byte
	for piece := range reply.Layout() {
		text = append(text, piece[:min(len(piece), 2*shownValueBytes)]...)
		if len(text) > most {
			break
		}
	}
	return startOf(strings.Split(string(text), "\n"), shownReplyLines)
}

func startOf(lines []string, most int) string {
	shown := slices.Clone(lines[:min(len(lines), most)])
	for i, line := range shown {
		shown[i] = limit.Text(line, shownValueBytes)
	}
	if len(lines) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, "\n")
}
