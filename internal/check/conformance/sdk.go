package conformance

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

const (
	noAnswer          = "no answer"
	fingerprintLength = 300
)

// fingerprint returns the start of an answer in one line, which is the same over every transport.
func (a answer) fingerprint() string {
	text := noAnswer
	switch {
	case a.Reply != nil && a.Reply.Error != nil:
		text = fmt.Sprintf("error %d %s %s", a.Reply.Error.Code, a.Reply.Error.Message, a.Reply.Error.Data)
	case a.Reply != nil:
		text = "result"
		for block := range a.Reply.Result.Get("content").Elements() {
			text += " " + block.Get("text").Text()
			break
		}
	case a.Status >= 300:
		text = fmt.Sprintf("HTTP %d %s", a.Status, a.Body)
	}
	return strings.Join(strings.Fields(limit.Text(text, fingerprintLength)), " ")
}

// got reports whether the probe with a code was sent, and each of its answers fits one of the patterns.
func (r *run) got(code string, patterns []string) bool {
	if len(r.answers[code]) == 0 || len(patterns) == 0 {
		return false
	}
	choices := make([]string, len(patterns))
	for i, pattern := range patterns {
		choices[i] = strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*")
	}
	fits := regexp.MustCompile("^(" + strings.Join(choices, "|") + ")$")
	return !slices.ContainsFunc(r.answers[code], func(fingerprint string) bool { return !fits.MatchString(fingerprint) })
}

// shows reports whether the server has all the signs of an SDK, leaving out the one that is named.
func (r *run) shows(s sdk, except string) bool {
	for code, patterns := range s.signs {
		if code != except && !r.got(code, patterns) {
			return false
		}
	}
	return true
}

// causedBy reports whether a fault is exactly the one that an SDK has.
func (r *run) causedBy(s sdk, f finding.Finding) bool {
	if !f.Faulty() {
		return false
	}
	// A server that splits its lists into pages has handlers of its own.
	for _, l := range r.lists {
		if f.Code == "invalid-cursor" && len(l.Pages) > 1 {
			return false
		}
	}
	// The subject of server-killed is the probe that did it.
	return r.got(cmp.Or(f.Subject, f.Code), s.causes[strings.TrimSpace(f.Code+" "+f.Subject)])
}

func (r *run) suspects(s sdk) bool {
	for _, found := range r.findings {
		if slices.ContainsFunc(found, func(f finding.Finding) bool { return r.causedBy(s, f) }) {
			return r.shows(s, numericCursor)
		}
	}
	return false
}

// askForSDKError asks for a list with a cursor that is a number. An SDK refuses that in words of its own, before
// the author's code runs. The other answers do not tell it from a server that is written by hand, so this is sent
// if they fit one.
func (r *run) askForSDKError() {
	if r.harmlessMethod == "" || !slices.ContainsFunc(sdks(), r.suspects) || !r.ready() {
		return
	}
	ctx, cancel := r.probeContext()
	defer cancel()
	r.order.paused.Store(true)
	defer r.order.paused.Store(false)
	m, _ := r.client.Prepare(r.harmlessMethod, rawjson.Object(rawjson.M("cursor", rawjson.Int(42))))
	a := r.raw(ctx, transport.RawRequest{Body: m.Raw})
	r.answers[numericCursor] = []string{a.fingerprint()}
	if a.Reply != nil {
		return
	}
	cause := r.checkAlive()
	if cause != nil && r.canContinue() && !r.sessionWorksAgain(cause) {
		r.reportServerLost(numericCursor, a.Entries, cause, true)
	}
}

// attributeToSDK marks the faults that the server's SDK causes.
func (r *run) attributeToSDK() {
	layers := slices.DeleteFunc(sdks(), func(s sdk) bool { return !r.shows(s, "") })
	for _, found := range r.findings {
		for i, f := range found {
			if slices.ContainsFunc(layers, func(s sdk) bool { return r.causedBy(s, f) }) {
				found[i].SDK = layers[len(layers)-1].name
				// The SDK keeps the revision of the first request, and no client changes it later.
				if f.Code == "revision-not-refused" {
					found[i].Status = finding.Warn
				}
			}
		}
	}
}
