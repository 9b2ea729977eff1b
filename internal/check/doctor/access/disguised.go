package access

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"sync"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/wire/jsonrpc"
)

var aboutCredentials = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)unauthori[sz]ed|unauthenticated|not authenticated|authenti[a-z]+ (is )?(required|failed)|(invalid|expired|missing).(access.|bearer.)?token|token (has |is )?expired|api.?key`)
})

// Disguised returns the root cause of a failure that is a refusal of the credentials, although its status is neither 401 nor 403.
func Disguised(ctx context.Context, f cause.Failure) (root finding.Finding, found bool) {
	failure := f.Transport()
	rpcErr, answered := errors.AsType[*jsonrpc.Error](f.Err)
	saysSo := answered && aboutCredentials().MatchString(rpcErr.Message) ||
		failure.Kind == transport.Status && aboutCredentials().MatchString(failure.Excerpt)
	mayHide := failure.Kind == transport.Status && hasToken(f.Attempt) &&
		(failure.Status == http.StatusInternalServerError || failure.Status == http.StatusBadRequest)
	if !saysSo && !mayHide {
		return root, false
	}
	f.Progress.Say("Trying the request with and without a token")
	d := f.Conn.Account().Examine(ctx, oauth.Options{MadeUpToken: hasToken(f.Attempt)})
	codes := []string{"bad-token-wrong-status"}
	// Without OAuth metadata, an internal error may be about a key of the server's own.
	if saysSo && (failure.Status < http.StatusInternalServerError || len(d.Servers) > 0) {
		codes = append(codes, "api-key-needed", "api-key-refused", "wrong-status")
	}
	i := slices.IndexFunc(d.Report.Findings, func(f finding.Finding) bool { return f.Status == finding.Fail && slices.Contains(codes, f.Code) })
	switch {
	case i >= 0:
		root = d.Report.Findings[i]
	case saysSo && answered && len(d.Servers) > 0 && !hasToken(f.Attempt):
		// Without OAuth metadata, the error may be about a service behind the tool.
		root = oauth.NewFinding("wrong-status", f.Result.Entries, "The server has OAuth, and refuses %s in a JSON-RPC error: %s", f.Request.Method, oauth.Quote(rpcErr.Message))
	default:
		return root, false
	}
	root.Group = cause.Authorize
	return root, true
}
