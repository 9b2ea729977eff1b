package present

import (
	"strings"
	"testing"

	"mcpscope/internal/check/replay"
	"mcpscope/internal/finding"
	"mcpscope/internal/wire/rawjson"
)

func TestChangesOfAResultAreShownOnceMaskedAndSafe(t *testing.T) {
	secret := strings.Repeat("s3cret", 40)
	for _, c := range []struct{ before, now, want string }{
		{`{"content":[{"text":"1"}],"structuredContent":{"result":1}}`, `{"content":[{"text":"2"}],"structuredContent":{"result":2}}`, "  /structuredContent/result  1 → 2\n"},
		{`{"a":"x"}`, `{"a":"` + secret + `","b\u001b":1}`, "  /a  \"x\" → \"***\"\n  /b\\x1b  (absent) → 1\n"},
		{`{"a":"1\n2\n3"}`, `{"a":"1\n` + secret + `\n3"}`, "  /a\n    @@ -1,3 +1,3 @@\n     1\n    -2\n    +***\n     3\n"},
	} {
		var screen strings.Builder
		s := NewStatus(Printer{To: &screen})
		s.Mask(strings.NewReplacer(secret, "***").Replace)
		s.ResultChanges(replay.Changes(rawjson.Value(`{"result":`+c.before+`}`), rawjson.Value(`{"result":`+c.now+`}`)))
		if got := strings.TrimPrefix(screen.String(), "Changed in the result:\n"); got != c.want {
			t.Errorf("got\n%swant\n%s", got, c.want)
		}
	}
}

func TestARestartedServerIsNotBlamedForItsLostSession(t *testing.T) {
	refused := finding.Finding{Code: "initialized-refused", Status: finding.Warn, Title: "Refused."}
	reopened := finding.Finding{Code: "session-reopened", Status: finding.Warn, Title: "Expired."}
	other := finding.Finding{Code: "other", Status: finding.Warn, Title: "Other."}
	for want, findings := range map[string][]finding.Finding{
		"warning: Refused.\n": {refused},
		"The server lost its session, probably by reloading, so a new one was opened.\nwarning: Other.\n": {refused, reopened, other},
	} {
		var screen strings.Builder
		s := NewStatus(Printer{To: &screen})
		s.Restarted(findings)
		s.Findings(findings...)
		if screen.String() != want {
			t.Errorf("got %q, want %q", &screen, want)
		}
	}
}
