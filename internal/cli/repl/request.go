package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/check/contract"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/cli/callexpr"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

func lister(kind mcp.Kind) func(*shell, context.Context, string) error {
	return func(s *shell, ctx context.Context, _ string) error { return s.list(ctx, kind) }
}

// list asks the server each time: a server under development may not announce its changes.
func (s *shell) list(ctx context.Context, kind mcp.Kind) error {
	list, err := s.client.Refresh(ctx, kind)
	s.Status.Findings(list.Findings...)
	missing := mcp.IsMethodNotFound(err)
	switch {
	case kind == mcp.Templates && len(list.Items) == 0 && (missing || err == nil):
		return nil
	case missing && !s.client.Info().Offers(kind.Capability) && s.JSON:
		return s.Out.JSON(rawjson.Object(rawjson.M(kind.Field, rawjson.Array())))
	case missing && !s.client.Info().Offers(kind.Capability):
		return s.say("The server offers no %s.", kind.Noun)
	case err != nil && len(list.Items) == 0:
		return err
	case s.JSON:
		items := make([]rawjson.Value, len(list.Items))
		for i, item := range list.Items {
			items[i] = item.Raw
		}
		return cmp.Or(s.Out.JSON(rawjson.Object(rawjson.M(kind.Field, rawjson.Array(items...)))), err)
	case kind == mcp.Templates:
		return cmp.Or(s.say(""), s.Out.List(kind, list.Items), err)
	}
	return cmp.Or(s.Out.List(kind, list.Items), err)
}

func (s *shell) resources(ctx context.Context, _ string) error {
	err := s.list(ctx, mcp.Resources)
	if _, refused := errors.AsType[*jsonrpc.Error](err); err != nil && !refused {
		return err
	}
	return errors.Join(err, s.list(ctx, mcp.Templates))
}

func (s *shell) describe(ctx context.Context, name string) error {
	if name == "" {
		c := contract.Read(ctx, s.client)
		if s.JSON {
			return cmp.Or(s.Out.JSON(c.JSON()), c.Err())
		}
		return cmp.Or(s.Out.Contract(c), c.Err())
	}
	tools, err := s.client.List(ctx, mcp.Tools)
	tool, found := tools.Find(unquote(name))
	switch {
	case !found:
		return cmp.Or(err, unlistedTool(unquote(name), tools))
	case s.JSON:
		return s.Out.JSON(tool.Raw)
	}
	return s.Out.Tool(tool, s.client.Info())
}

func unlistedTool(name string, tools *mcp.List) error {
	return fmt.Errorf("the server lists no tool %q%s", name, suggest.Hint(name, tools.Keys()))
}

// nameAndArguments reads NAME, NAME ARGUMENTS or NAME(ARGUMENTS). With no arguments the Value is absent.
func (s *shell) nameAndArguments(text string) (string, rawjson.Value, error) {
	name, rest := cutWord(text)
	if strings.Contains(name, "(") && text[0] != '"' && text[0] != '\'' {
		call, err := callexpr.ParseTool(text, s.Limits.JSONDepth)
		return call.Tool, call.Arguments, err
	}
	if rest == "" {
		return name, nil, nil
	}
	arguments, err := s.object(rest)
	return name, arguments, err
}

func (s *shell) object(text string) (rawjson.Value, error) {
	// JSON comes in quotes from people who are used to a shell.
	if strings.HasPrefix(text, "'{") && strings.HasSuffix(text, "}'") {
		text = text[1 : len(text)-1]
	}
	object, err := callexpr.ParseArguments(text, s.Limits.JSONDepth)
	if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	return object, nil
}

func (s *shell) do(ctx context.Context, r mcp.Request) (mcp.Result, error) {
	if !s.Live {
		r.Observe = func(e mcp.Event) {
			s.Status.Progress(e)
			if e.Kind == mcp.Declined {
				s.Status.Warn("the server sent %s. %s", e.Message.Method, e.Text)
			}
		}
	}
	result, err := s.client.Do(transcript.WithCall(ctx, transcript.NewID()), r)
	err = doctor.Explain(ctx, cause.Failure{Attempt: s.attempt(), Err: err, Client: s.client, Request: r, Result: result})
	s.Status.EndProgress()
	s.Status.NewFindings(conformance.Tolerated(s.client.Info(), result))
	if err != nil {
		s.Status.Findings(result.Findings...)
	}
	return result, err
}

// show writes a result so that whatever follows starts on a line of its own.
func (s *shell) show(result mcp.Result, split func(rawjson.Value) present.Parts) error {
	defer s.Status.FindingsAbout(result.Sent.Subject(), result.Findings)
	if s.JSON {
		return cmp.Or(s.Out.JSON(result.Value), present.FailureOf(result))
	}
	parts := split(result.Value)
	structured := present.Unshown(result.Value, parts)
	written, lineOpen, err := s.Out.Stream(present.Join(func(yield func(present.Part) bool) {
		for part := range parts {
			if !yield(part) {
				return
			}
		}
		if structured.Exists() {
			yield(present.Part{Text: []byte("structuredContent: "), JSON: structured})
		}
	}))
	if !written {
		s.Status.Say("The result is empty.")
	}
	if lineOpen {
		err = s.Out.Text([]byte("\n"))
	}
	return cmp.Or(err, present.FailureOf(result))
}

func (s *shell) call(ctx context.Context, rest string) error {
	name, arguments, err := s.nameAndArguments(rest)
	if err != nil {
		return err
	}
	var unlisted error
	r := mcp.CallTool(name, arguments)
	r.Listed = func(tools *mcp.List) error {
		if tool, found := tools.Find(name); found {
			s.Status.Arguments(tool, r.Params.Get("arguments"), s.Limits)
			s.Status.Findings(conformance.JudgeOutputSchema(tool, s.client.Info().Revision)...)
		} else {
			unlisted = unlistedTool(name, tools)
		}
		return nil
	}
	result, err := s.do(ctx, r)
	if err != nil {
		return errors.Join(present.NotRepeated(result, err), unlisted)
	}
	err = s.show(result, present.ToolParts)
	if result.IsError() {
		return errors.Join(err, unlisted)
	}
	return err
}

func (s *shell) read(ctx context.Context, uri string) error {
	result, err := s.do(ctx, mcp.ReadResource(unquote(uri)))
	if err != nil {
		return present.Nearest(ctx, s.client, mcp.Resources, unquote(uri), err)
	}
	return s.show(result, present.ResourceParts)
}

func (s *shell) getPrompt(ctx context.Context, rest string) error {
	name, arguments, err := s.nameAndArguments(rest)
	if err != nil {
		return err
	}
	result, err := s.do(ctx, mcp.GetPrompt(name, arguments))
	if err != nil {
		return present.Nearest(ctx, s.client, mcp.Prompts, name, err)
	}
	return s.show(result, present.PromptParts)
}

func (s *shell) send(ctx context.Context, rest string) error {
	method, params, err := s.nameAndArguments(rest)
	if err != nil {
		return err
	}
	if strings.HasPrefix(method, "notifications/") {
		if err := s.client.Notify(ctx, method, params); err != nil {
			return err
		}
		return s.say("Sent.")
	}
	result, err := s.do(ctx, mcp.Request{Method: method, Params: params})
	if err != nil {
		return err
	}
	defer s.Status.Findings(result.Findings...)
	return cmp.Or(s.Out.JSON(result.Value), present.FailureOf(result))
}

func subscriber(on bool) func(*shell, context.Context, string) error {
	return func(s *shell, ctx context.Context, uri string) error {
		if err := s.client.Subscribe(ctx, unquote(uri), on); err != nil {
			return err
		}
		if on {
			return s.say("Subscribed. Its updates go to the log.")
		}
		return s.say("Unsubscribed.")
	}
}
