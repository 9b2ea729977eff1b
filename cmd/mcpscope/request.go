package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/conformance"
	"mcpscope/internal/cli/callexpr"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/config"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/pasted"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// requestFlags are the flags of call, read and prompt.
type requestFlags struct {
	targetFlags
	meta, output, maxBytes string
	clients                clientFlag
	jq                     jqFlag
}

func (f *requestFlags) register(cmd *cobra.Command) {
	f.targetFlags.register(cmd)
	f.clients.register(cmd)
	f.jq.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.meta, "meta", "", "add the members of this `JSON` object to the request's _meta")
	flags.StringVarP(&f.output, "output", "o", "", "save the result's images and blobs, or else the result, as `FILE`")
	flags.StringVar(&f.maxBytes, "max-bytes", "", "show only the start of a result past `N` bytes, and exit 1; 0 is no limit")
}

type sender func(*oneShot, mcp.Request) (mcp.Result, error)

// preparedRequest is a request whose flags have been checked.
type preparedRequest struct {
	mcp.Request
	send  sender
	split func(rawjson.Value) present.Parts
	out   output
	named clients.Selection
}

// request connects, sends one request and writes its result.
func (a *app) request(ctx context.Context, f *requestFlags, split func(rawjson.Value) present.Parts, send sender, r mcp.Request) error {
	p := preparedRequest{Request: r, send: send, split: split}
	if err := a.applyFlags(ctx, f, &p); err != nil {
		return err
	}
	return a.withClientAs(ctx, &f.targetFlags, p.named, func(run *oneShot) error { return a.sendAndWrite(run, p) })
}

func (a *app) applyFlags(ctx context.Context, f *requestFlags, p *preparedRequest) (err error) {
	p.out, p.Observe = output{path: f.output}, a.notes().Progress
	p.out.filter, err = f.jq.compile()
	if err != nil {
		return err
	}
	p.named, err = f.clients.selection()
	if err != nil {
		return err
	}
	if f.maxBytes != "" && f.maxBytes != "0" {
		p.out.maxBytes, err = config.ParseSize(f.maxBytes)
		if err != nil {
			return fmt.Errorf("--max-bytes: %w", err)
		}
	}
	p.Meta, err = a.readObject(ctx, "--meta", f.meta)
	if err != nil {
		return err
	}
	// A tool may change things, so the output is checked before it runs. Otherwise its result could be lost.
	return p.out.check(a.printer())
}

func (a *app) sendAndWrite(run *oneShot, p preparedRequest) error {
	run.ctx = transcript.WithCall(run.ctx, transcript.NewID())
	result, err := p.send(run, p.Request)
	a.notes().EndProgress()
	run.request, run.result = p.Request, result
	attempt := conformance.Attempt{Request: p.Request, Result: result, Err: err}
	if err == nil {
		err = a.writeResult(run.ctx, p.out, result.Value, p.split)
	}
	a.notes().NewFindings(conformance.Tolerated(run.client.Info(), result))
	a.notes().FindingsAbout((&jsonrpc.Message{Params: p.Params}).Subject(), result.Findings, run.conn.Findings()...)
	// A request that we did not send says nothing of any client.
	refused := !p.named.Empty() && result.Sent != nil &&
		a.reportClients(p.named, conformance.AssessAttempt(run.ctx, run.conn, run.client, attempt, p.named.Has(clients.Browser)))
	run.stdoutClosed = present.IsClosedPipe(err)
	_, filterFailed := errors.AsType[filterError](err)
	if filterFailed {
		a.notes().Error("mcpscope", err)
	}
	switch {
	case err != nil && !run.stdoutClosed && !filterFailed:
		return present.NotRepeated(result, err)
	case present.FailureOf(result) != nil:
		return present.FailureOf(result)
	case refused:
		return shown(exitFailed, "a client that --client names would fail")
	case filterFailed:
		return present.Shown(err, nil)
	}
	return nil
}

// withNearest sends a request for a resource or a prompt, and suggests another if the server refuses it.
func withNearest(kind mcp.Kind, key string) sender {
	return func(run *oneShot, r mcp.Request) (mcp.Result, error) {
		result, err := run.client.Do(run.ctx, r)
		return result, present.Nearest(run.ctx, run.client, kind, key, err)
	}
}

// readObject reads a JSON object that is typed, or in @FILE, or on stdin for "-". "" gives an absent Value.
func (a *app) readObject(ctx context.Context, what, source string) (rawjson.Value, error) {
	if source == "" {
		return nil, nil
	}
	text, err := []byte(source), error(nil)
	if path, isFile := strings.CutPrefix(source, "@"); isFile || source == "-" {
		text, err = a.readMessageFile(ctx, path)
	}
	// Text that needs no decoding is not copied, since it may be large.
	if object, _ := rawjson.Parse(text, 0); err == nil && object.IsObject() && utf8.Valid(object) {
		return object.Compact(), nil
	}
	if err == nil {
		text, _, err = textfile.Decode(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", what, err)
	}
	object, err := rawjson.Parse(pasted.JSON(string(text)), 0)
	switch {
	case err == nil && object.IsObject():
		return object.Compact(), nil
	case err == nil:
		return nil, fmt.Errorf("%s: expected a JSON object, found JSON of the type %s", what, object.Kind())
	case strings.TrimSpace(string(text)) == "":
		// In a pipeline this means that the command before has failed.
		return nil, fmt.Errorf("%s: expected a JSON object, found nothing", what)
	}
	object, err = callexpr.ParseArguments(string(text), 0)
	if err != nil {
		return nil, fmt.Errorf("%s: not valid JSON: %w", what, err)
	}
	return object, nil
}
