package workspace

import (
	"context"
	"errors"

	"mcpscope/internal/check/suite"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/console/runs"
	"mcpscope/internal/console/saved"
	"mcpscope/internal/console/testfiles"
	"mcpscope/internal/transcript"
)

// TestServer returns the server of a connection as its test file knows it.
func (c *Connection) TestServer() testfiles.Server {
	s, policy := c.Status(), c.ws.Policy()
	server := testfiles.Server{Key: saved.Key(s.Profile), Label: s.Label, Secrets: policy.Secrets(s.Profile)}
	server.Secrets.AddAll(c.ws.History.Secrets())
	if conn := c.current(); conn != nil {
		server.Secrets.AddAll(conn.Options().Recorder.Secrets())
	}
	if s.Source == transcript.Live {
		server.Named = suite.ServerOf(s.Profile, policy.Endpoint(s.Profile))
	}
	return server
}

// StartTests runs the server's test file on a connection of its own. The server that the file names plays no part.
func (c *Connection) StartTests(ctx context.Context, opts suite.Options) error {
	server := c.TestServer()
	stored, err := c.ws.TestFiles.Get(ctx, server.Key)
	if err != nil {
		return err
	}
	file, err := stored.Parse()
	if err != nil {
		return err
	}
	if err := c.ws.Policy().CheckTests(len(file.Tests)); err != nil {
		return err
	}
	opts.Snapshots, err = stored.ParseSnapshots()
	if err != nil {
		return err
	}
	save := func(ctx context.Context) error { return c.ws.TestFiles.SaveSnapshots(ctx, server, opts.Snapshots) }
	err = c.startRun(func(conn *connect.Connection) error { return c.Tests.StartTests(conn, file, opts, save) })
	if errors.Is(err, runs.ErrChecking) {
		return errors.New("the tests of another connection are running: wait for them, or stop them")
	}
	return err
}

// DraftTest returns the test that repeats a call which has ended. It reports false if a test cannot send it.
func (c *Connection) DraftTest(ctx context.Context, call calls.Status) (d suite.Draft, ok bool, err error) {
	evidence, err := c.Traffic.Evidence(ctx, call)
	if err != nil {
		return d, false, err
	}
	d, ok = testfiles.DraftOf(call.Request, evidence, c.TestServer().Secrets)
	return d, ok, nil
}
