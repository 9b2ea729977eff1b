package signin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/oauth"
	"mcpscope/internal/target"
)

// LoopbackOrigin is where the command line receives the callback, if that port is free. A fixed one
// can be registered, and lets a registration be used again.
const LoopbackOrigin = "http://127.0.0.1:9101"

// Terminal is how a sign-in reaches a user on the command line.
type Terminal struct {
	// OpenURL sends the user to the attempt's URL. It must not wait for them.
	OpenURL func(*Attempt)
	// Refusal is as in Request. If it is set, the new token is not tried: the refused request does that.
	Refusal *oauth.Answer
	// Preflight is as in Request.
	Preflight bool
}

// SignIn runs a whole sign-in with a callback on loopback, and tries the token. It signs in again
// while the server asks for more scopes, up to MaxAuthorizations.
func (a *Account) SignIn(ctx context.Context, c Choices, user Terminal) (*Attempt, error) {
	request := Request{Choices: c, Refusal: user.Refusal, Preflight: user.Preflight}
	var callback *loopback
	if !c.Machine {
		var err error
		callback, err = listen(c)
		if err != nil {
			return nil, err
		}
		defer callback.close()
		request.RedirectURI = callback.uri.String()
	}
	for round := 1; ; round++ {
		attempt, err := a.Begin(ctx, request)
		if err == nil && attempt.URL != "" {
			err = callback.await(ctx, attempt, user.OpenURL)
		}
		if err != nil || user.Refusal != nil {
			return attempt, err
		}
		request.Refusal, err = attempt.Try(ctx)
		if request.Refusal == nil || round == MaxAuthorizations {
			return attempt, err
		}
	}
}

type loopback struct {
	uri     *url.URL
	server  *http.Server
	waiting atomic.Pointer[waiter]
}

type waiter struct {
	ctx     context.Context
	attempt *Attempt
	done    chan error
}

func listen(c Choices) (*loopback, error) {
	uri, err := c.RedirectURI(LoopbackOrigin)
	if err != nil {
		return nil, err
	}
	if uri.Scheme != "http" || !target.IsLoopback(uri.Hostname()) {
		return nil, errors.New("the redirect for the command line must be http on loopback, such as localhost:8080")
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(uri.Hostname(), cmp.Or(uri.Port(), "0")))
	if err != nil && c.Redirect == "" {
		listener, err = net.Listen("tcp", net.JoinHostPort(uri.Hostname(), "0"))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the callback at %s: %w", uri.Host, err)
	}
	uri.Host = net.JoinHostPort(uri.Hostname(), strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	l := &loopback{uri: uri}
	l.server = &http.Server{Handler: l, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = l.server.Serve(listener) }()
	return l, nil
}

// close lets the last page reach the browser. It does not wait for connections that a browser opened in advance.
func (l *loopback) close() {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Millisecond)
	defer cancel()
	_ = l.server.Shutdown(ctx)
	_ = l.server.Close()
}

func (l *loopback) await(ctx context.Context, attempt *Attempt, openURL func(*Attempt)) error {
	w := &waiter{ctx, attempt, make(chan error, 1)}
	l.waiting.Store(w)
	openURL(attempt)
	select {
	case err := <-w.done:
		return err
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.Canceled) && transport.KindOf(context.Cause(ctx)) != transport.Timeout {
			return transport.Interrupted(ctx)
		}
	case <-time.After(BrowserTimeout):
	}
	return &transport.Error{Kind: transport.Timeout, Message: "The browser did not come back to " + l.uri.String() + " in time.",
		Fix: "If the authorization server showed an error, check that this redirect URI is registered for the client."}
}

func (l *loopback) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != l.uri.Path {
		http.NotFound(w, r)
		return
	}
	err := ErrState
	waiting := l.waiting.Load()
	if waiting != nil {
		err = waiting.attempt.Finish(waiting.ctx, r.URL.Query())
	}
	status, title, text := http.StatusOK, "Signed in", "You can close this tab and go back to the terminal."
	if err != nil {
		status, title, text = http.StatusBadRequest, "Sign-in failed", "The terminal says why."
	}
	if errors.Is(err, ErrState) {
		title, text = "Callback refused", "It matches no open sign-in. Start the sign-in again."
	} else {
		defer func() { waiting.done <- err }()
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, `<!doctype html><html lang="en"><meta name="color-scheme" content="light dark"><title>`+title+` · mcpscope</title>`+
		`<body style="font:16px/1.5 system-ui;text-align:center;margin-top:20vh"><h1>`+title+`</h1><p>`+text)
}
