// Package doctor finds the one root cause of a server that does not work. Walk takes the steps from the config to
// the first result. Open and Explain give the same diagnosis to a failure in ordinary use, and Read to a recording.
//
// The packages below it know the causes: setup those in a client's config, local those of a process, remote
// those of a deployment, and access those of authorization.
package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/check/doctor/access"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/check/doctor/local"
	"mcpscope/internal/check/doctor/remote"
	"mcpscope/internal/check/doctor/setup"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
)

//go:generate go test -run TestThePageOfCausesIsUpToDate . -update

// Kinds returns the doctor's own kinds of root cause. It also reports the findings of OAuth and of the conformance rules.
var Kinds = sync.OnceValue(func() []cause.Kind {
	return slices.Concat(setup.Kinds(), local.Kinds(), remote.Kinds(), access.Kinds(), requestKinds(), []cause.Kind{cause.NotKnown})
})

// kindOf returns the zero Kind for a code that is not the doctor's own.
func kindOf(code string) cause.Kind {
	if i := slices.IndexFunc(Kinds(), func(k cause.Kind) bool { return k.Code == code }); i >= 0 {
		return Kinds()[i]
	}
	return cause.Kind{}
}

func isProcess(conn *connect.Connection) bool { return conn.Profile().Target.URL == "" }

// Open opens a client. The error of a failure is a *cause.Error if its root cause can be named.
func Open(ctx context.Context, a cause.Attempt) (*mcp.Client, error) {
	client, err := open(ctx, a)
	return client, Explain(ctx, cause.Failure{Attempt: a, Err: err})
}

func open(ctx context.Context, a cause.Attempt) (*mcp.Client, error) {
	if isProcess(a.Conn) {
		return local.Open(ctx, a)
	}
	return remote.Open(ctx, a)
}

// Explain returns the failure's error, as a *cause.Error if its root cause can be named. It never sends the failed
// request again, unless that only reads.
func Explain(ctx context.Context, f cause.Failure) error {
	if !isOfServer(f.Err) {
		return f.Err
	}
	if !f.Patient {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, briefTimeout)
		defer cancel()
	}
	root := diagnose(ctx, f)[0]
	refused := transport.KindOf(f.Err) == transport.Unauthorized
	err := f.Err
	if early, ok := errors.AsType[*cause.Error](err); ok {
		err = early.Err
	}
	err = f.Conn.ScrubError(err)
	if kindOf(root.Code).Vague || root.Status != finding.Fail {
		return err
	}
	if failure := f.Transport(); refused && root.Group != cause.Authorize {
		// A sign-in would not help.
		failure.Kind = transport.Status
		err = failure.Masked(f.Conn.Scrub)
	} else if refused && !remote.Owns(root.Code) {
		// The cause is about another request, such as one for metadata.
		root.Detail = strings.TrimSpace(f.Conn.Scrub(f.Transport().Message) + "\n" + root.Detail)
	}
	return &cause.Error{Cause: root, Err: err}
}

// briefTimeout bounds the experiments for which a user waits beside an error.
const briefTimeout = 12 * time.Second

// Tolerated returns the root cause of the faults that a connection's clients have got past. It sends nothing.
func Tolerated(conn *connect.Connection) (root finding.Finding, found bool) {
	if isProcess(conn) {
		root, found = local.Tolerated(conn.Findings())
	}
	return forUser(conn, root), found && root.Status == finding.Fail
}

// NeedsWalk reports whether a warning of our client may have a root cause that only experiments show.
func NeedsWalk(warning finding.Finding) bool {
	return warning.Code == "session-reopened" || warning.Code == "initialized-refused"
}

// Owns reports whether a code is that of one of Kinds.
func Owns(code string) bool { return kindOf(code).Code != "" }

// isOfServer reports whether an error can have a root cause. The user's own stop has none.
func isOfServer(err error) bool {
	_, answered := errors.AsType[*jsonrpc.Error](err)
	ours := slices.Contains([]transport.Kind{"", transport.Cancelled, transport.Closed}, transport.KindOf(err)) || errors.Is(err, transport.ErrNotSent)
	return answered || !ours
}

// diagnose returns at least one finding, ready to be shown. The first says why the request failed.
func diagnose(ctx context.Context, f cause.Failure) []finding.Finding {
	// An experiment belongs to no call, and its faults are not the server's ordinary ones.
	ctx = transcript.WithPurpose(transcript.WithoutTrail(transcript.WithCall(ctx, "")), transcript.Check)
	found := findCauses(ctx, f)
	for i := range found {
		found[i] = forUser(f.Conn, found[i])
	}
	return found
}

func findCauses(ctx context.Context, f cause.Failure) []finding.Finding {
	root, found := cause.Of(f.Err)
	switch {
	case found:
	case isProcess(f.Conn):
		root = local.Explain(ctx, f)
		found = root.Code != cause.NotKnown.Code
	default:
		root, found = access.Disguised(ctx, f)
		if !found {
			root, found = remote.Explain(ctx, f)
		}
	}
	if !found && transport.KindOf(f.Err) == transport.Unauthorized {
		if f.OwnOAuth {
			return []finding.Finding{f.NotKnown()}
		}
		return inStep(cause.Authorize, access.Explain(ctx, f))
	}
	if !found {
		root = explainRequest(ctx, f, root)
	}
	return []finding.Finding{root}
}

func inStep(step string, findings []finding.Finding) []finding.Finding {
	for i := range findings {
		findings[i].Group = step
	}
	return findings
}

// forUser masks a finding's secrets. Of a restricted server it keeps only the kind of cause, since the evidence
// may hold the operator's command line, paths and stderr.
func forUser(conn *connect.Connection, f finding.Finding) finding.Finding {
	if kind := kindOf(f.Code); conn.Restricted() && kind.Code != "" && kind.Step != cause.Authorize {
		plain := kind.Finding(f.Entries, "The evidence is shown only to the console's operator.")
		plain.Status, plain.Group, plain.Breaks = f.Status, f.Group, f.Breaks
		return plain
	}
	return f.Masked(conn.Scrub)
}
