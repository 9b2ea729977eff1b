package oauth

import (
	"context"
	"net/http"
	"sync"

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
	refusedLater      bool
	withToken, madeUp pending // nil if that request is not sent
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

// start sends the other requests, and does not wait for them.
func (t *trial) start() {
	send := func(purpose transcript.Purpose, authorization string) pending {
		answer := sync.OnceValue(func() *Answer { return t.network.probe(purpose, authorization) })
		t.network.running.Go(func() { answer() })
		return answer
	}
	if t.authorization != "" && !t.first.OK() {
		t.withToken = send(transcript.Probe, t.authorization)
	}
	if t.MadeUpToken && t.first.Status == http.StatusUnauthorized && !t.refusedLater {
		// The purpose keeps a later reading of the transcript from taking this for the user's token.
		t.madeUp = send(transcript.Check, madeUpToken)
	}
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
	if t.madeUp != nil {
		madeUp = t.madeUp()
		w.judgeMadeUp(madeUp, own)
	}
	w.judgeStaticKey(t.Connection.Target.Header, last)
	w.adviseFramework(t.first, madeUp)
}
