package oauth

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
)

// trial is one request sent in three ways: without a token, with the user's, and with a made-up one.
type trial struct {
	Options
	network       *live
	authorization string
	// first is the answer that a client without a token gets.
	first *Answer
	// refusedLater says that the server refuses only requests after tools/list, so first is the Refusal.
	refusedLater bool
	withToken    pending // nil if that request is not sent
}

// newTrial sends the request without a token.
func newTrial(ctx context.Context, network *live, opts Options) *trial {
	t := &trial{Options: opts, network: network, authorization: opts.Connection.Target.Header.Get("Authorization")}
	if t.authorization == "" && opts.Connection.Auth != nil {
		t.authorization = opts.Connection.Auth.Authorization(ctx)
	}
	t.first = network.probe(transcript.Probe, "")
	t.refusedLater = t.first.OK() && opts.Refusal != nil
	if t.refusedLater {
		t.first = opts.Refusal
	}
	return t
}

// start sends the request with the user's token, and does not wait for it.
func (t *trial) start() {
	if t.authorization != "" && !t.first.OK() {
		t.withToken = sync.OnceValue(func() *Answer { return t.network.probe(transcript.Probe, t.authorization) })
		t.network.running.Go(func() { t.withToken() })
	}
}

// wantsMadeUp reports whether the answer to a bad token matters. It does not while no client can get a token.
func (t *trial) wantsMadeUp(w *walk) bool {
	broken := slices.ContainsFunc(w.findings, func(f *finding.Finding) bool { return f.Status == finding.Fail })
	return t.MadeUpToken && t.first.Status == http.StatusUnauthorized && !t.refusedLater && (t.authorization != "" || !broken)
}

func (t *trial) judge(w *walk) {
	var own, madeUp *Answer
	last := t.first
	if t.withToken != nil {
		without := t.first
		own = t.withToken()
		if own.OK() && t.Refusal != nil && (t.refusedLater || ReadDemand(t.Refusal.Header).InsufficientScope()) {
			own, without = t.Refusal, nil
		}
		var issue Issue
		if t.Issue != nil {
			issue = t.Issue()
		}
		w.judgeToken(t.authorization, issue, own, without)
		last = own
	}
	if t.wantsMadeUp(w) {
		// The purpose keeps a later reading of the transcript from taking this for the user's token.
		madeUp = t.network.probe(transcript.Check, madeUpToken)
		w.judgeMadeUp(madeUp, own)
	}
	w.judgeStaticKey(t.Connection.Target.Header, last)
	w.adviseFramework(t.first, madeUp)
}
