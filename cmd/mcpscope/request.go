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
}

func (f *requestFlags) register(cmd *cobra.Command) {
	f.targetFlags.register(cmd)
	f.clients.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.meta, "meta", "", "add the members of this `JSON` object to the request's _meta")
	flags.StringVarP(&f.output, "output", "o", "", "save the result's images and blobs, or else the result, as `FILE`")
	flags.StringVar(&f.maxBytes, "max-bytes", "", "show only the start of a result past `N` bytes, and exit 1; 0 is no limit")
}

type sender func(*oneShot, mcp.Request) (mcp.Result, error)

// request connects, sends one request and writes its result.
func (a *app) request(ctx context.Context, f *requestFlags, split func(rawjson.Value) present.Parts, send sender, r mcp.Request) error {
	out := output{path: f.output}
	named, err := f.clients.selection()
	if err != nil {
		return err
	}
	if f.maxBytes != "" && f.maxBytes != "0" {
		out.maxBytes, err = config.ParseSize(f.maxBytes)
		if err != nil {
			return fmt.Errorf("--max-bytes: %w", err)
		}
	}
	r.Meta, err = a.readObject(ctx, "--meta", f.meta)
	if err != nil {
		return err
	}
	// A tool may change things, so the output is checked before it runs. Otherwise its result could be lost.
	if err := out.check(a.printer()); err != nil {
		return err
	}
	r.Observe = a.notes().Progress
	return a.withClientAs(ctx, &f.targetFlags, named, func(run *oneShot) error {
		run.ctx = transcript.WithCall(run.ctx, transcript.NewID())
		result, err := send(run, r)
		a.notes().EndProgress()
		run.request, run.result = r, result
		attempt := conformance.Attempt{Request: r, Result: result, Err: err}
		if err == nil {
			err = a.writeResult(out, result.Value, split)
		}
		a.notes().Tolerated(run.client.Info(), result)
		a.notes().FindingsAbout((&jsonrpc.Message{Params: r.Params}).Subject(), result.Findings, run.conn.Findings()...)
		// A request that we did not send says nothing of any client.
		refused := !named.Empty() && result.Sent != nil &&
			a.reportClients(named, conformance.AssessAttempt(run.ctx, run.conn, run.client, attempt, named.Has(clients.Browser)))
		switch {
		case err != nil && !present.IsClosedPipe(err):
			return present.NotRepeated(result, err)
		case result.Outcome == transcript.ToolError:
			return &exitError{code: exitFailed, err: errors.New("the tool reported an error (isError)")}
		case result.Outcome == transcript.InvalidResult || refused:
			return &exitError{code: exitFailed, err: errPrinted}
		}
		return nil
	})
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
