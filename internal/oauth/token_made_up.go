package oauth

import (
	"net/http"
	"slices"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
)

// madeUpToken is sent to see how a server answers a token that is not valid, as every token is after its expiry.
const madeUpToken = "Bearer mcpscope-made-up-token" //nolint:gosec // it is no credential

// judgeMadeUp judges the answer to madeUpToken. own is the answer to the user's token, or nil.
func (w *walk) judgeMadeUp(madeUp, own *Answer) {
	const experiment = "A request without a token gets 401. The same request with a made-up token"
	var f *finding.Finding
	switch status := madeUp.Status; {
	case status == 0 || status == http.StatusTooManyRequests || status > http.StatusInternalServerError:
		return
	case madeUp.OK():
		w.add("bad-token-accepted", madeUp.Entries, "%s gets the handshake and the list of tools.", experiment)
		return
	case status != http.StatusUnauthorized:
		f = w.add("bad-token-wrong-status", madeUp.Entries, "%s does not. %s", experiment, madeUp.Reason())
		f.Expected, f.Found = "401 Unauthorized", madeUp.statusLine()
		if madeUp.failed(transport.Unauthorized) && !madeUp.Refused() {
			f.Detail = experiment + " does not. " + madeUp.Err.Message
		}
	case w.demand.Bearer && madeUp.Header.Get("WWW-Authenticate") == "" && renamedHeader(madeUp.Header) == "":
		w.add("bad-token-no-challenge", madeUp.Entries, "%s gets 401 too, but without WWW-Authenticate.", experiment)
		return
	default:
		return
	}
	if own == nil || !own.sameAs(madeUp) {
		return
	}
	// The user's token is treated as a bad one, and this is why no client renews it.
	f.Status, f.Entries = finding.Fail, slices.Concat(own.Entries, f.Entries)
	f.Detail += "\nYour token gets the same answer, so the server probably does not accept it."
	w.remove("token-refused")
}
