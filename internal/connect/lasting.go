package connect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/revision"
)

// Lasting is an open client that several commands use, at the same time or one after another.
type Lasting struct {
	conn      *Connection
	client    *mcp.Client
	handshake []*transcript.Entry
	findings  []finding.Finding // of the handshake
	lost      atomic.Pointer[error]
}

// Keep makes a client that has just been opened a lasting one. handshake is the traffic so far.
func (c *Connection) Keep(client *mcp.Client, handshake []*transcript.Entry) *Lasting {
	// A one-shot command opens no subscription, so a fault of ours is not among its findings.
	findings := slices.DeleteFunc(c.Findings(), func(f finding.Finding) bool { return f.Code == mcp.CodeListenLost })
	return &Lasting{conn: c, client: client, handshake: handshake, findings: findings}
}

// Info returns what the handshake established.
func (l *Lasting) Info() mcp.Info { return l.client.Info() }

// Lose makes each later Open fail with an error. Only the first call counts.
func (l *Lasting) Lose(err error) { l.lost.CompareAndSwap(nil, &err) }

// Lost returns the error from Lose, or nil.
func (l *Lasting) Lost() error {
	if err := l.lost.Load(); err != nil {
		return *err
	}
	return nil
}

// Use returns the Connection for one command. Its clients share the process or the session, and Close leaves that open.
// Its findings and out's sink have the handshake and the command's own traffic. Of choices it takes the answers,
// the log level and NoRetry.
func (l *Lasting) Use(choices Profile, limits limit.Limits, out Output) *Connection {
	base := l.conn
	c := &Connection{policy: base.policy, profile: base.profile, stderr: out.Stderr, options: base.options, account: base.account, lasting: l}
	c.profile.Answers, c.profile.LogLevel, c.profile.NoRetry = choices.Answers, choices.LogLevel, choices.NoRetry
	if choices.NoRetry {
		c.options.Repairs = mcp.NoRepairs
	}
	for _, answer := range choices.Answers {
		c.options.Recorder.Secrets().AddTyped(answer.String())
	}
	c.options.Limits, c.options.Scope = limits, c.options.Recorder.BeginScope(out.Sink, l.handshake)
	return c
}

// Lasting returns the lasting connection that c is a use of, or nil.
func (c *Connection) Lasting() *Lasting { return c.lasting }

var errSecondProcess = errors.New("a lasting connection starts no second process")

func (l *Lasting) share(ctx context.Context, opts mcp.Options) (*mcp.Client, error) {
	if err := l.Lost(); err != nil {
		return nil, err
	}
	if info := l.Info(); opts.HandshakeFirst && info.Revision.Stateless && l.conn.profile.Revision == "" {
		return nil, fmt.Errorf("a named client begins with initialize, and this connection speaks %s, which has none: use a connection that is pinned to %s",
			info.ProtocolVersion, revision.LatestWithHandshake().Name)
	}
	return l.client.Share(ctx, opts)
}
