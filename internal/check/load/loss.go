package load

import (
	"context"
	"fmt"
	"slices"
	"time"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
)

// loss is the end of a server or a session in the middle of a run.
type loss struct {
	session *session
	err     error
	at      time.Time
	inARow  int // the calls that showed it, if one alone does not
}

// lostInARow is after how many calls that did not reach a session it counts as gone. An overloaded server may refuse a few.
const lostInARow = 20

// noteLoss ends the run if a call's error, which may be nil, shows that no further call can succeed.
func (r *run) noteLoss(s *session, err error) {
	switch transport.KindOf(err) {
	case transport.Exited, transport.Closed:
		r.lose(s, err, 0)
	case transport.Refused, transport.Unreachable, transport.DNS, transport.TLS, transport.Blocked, transport.SessionExpired:
		if s.unreached.Add(1) == lostInARow {
			r.lose(s, err, lostInARow)
		}
	case "":
		s.unreached.Store(0)
	}
}

func (r *run) lose(s *session, err error, inARow int) {
	r.loss.CompareAndSwap(nil, &loss{session: s, err: err, at: time.Now(), inARow: inARow})
	r.stopSending()
}

// explain returns the finding about the loss, followed by its root cause if the doctor can name one.
func (l *loss) explain(ctx context.Context, r *run) []finding.Finding {
	after := millis(max(l.at.Sub(r.tally.start), 0))
	f := finding.Finding{Code: CodeServerLost, Status: finding.Fail, Detail: symptom(l.err),
		Title: fmt.Sprintf("The connection to the server was lost after %s, so the run ended early.", after),
		Fix:   "Look at the server's log for that moment. To find the load that it can take, lower the rate or the concurrency."}
	if l.inARow > 0 {
		f.Title = fmt.Sprintf("The server could no longer be reached after %s, so the run ended early.", after)
		f.Detail = fmt.Sprintf("%d calls in a row failed like this: %s", l.inARow, f.Detail)
	}
	if transport.KindOf(l.err) == transport.SessionExpired {
		f.Title = fmt.Sprintf("The server no longer knew the session after %s, so the run ended early.", after)
	}
	// The failed request is left out, so that no experiment sends it again.
	failure := cause.Failure{Attempt: r.attempt(l.session), Err: l.err, Client: l.session.client}
	r.say("Looking for the cause")
	if root, found := cause.Of(doctor.Explain(ctx, failure)); found {
		// The transcript has only the first calls that failed.
		root.Entries = slices.DeleteFunc(slices.Clone(root.Entries), func(id string) bool { return slices.Contains(failure.Transport().Entries, id) })
		return []finding.Finding{f, root}
	}
	if !r.conn.Restricted() {
		f.Excerpt = failure.Transport().Excerpt
	}
	return []finding.Finding{f}
}
