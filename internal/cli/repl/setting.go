package repl

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"mcpscope/internal/config"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/wire/rawjson"
)

func answerable() []string { return []string{mcp.MethodRoots, mcp.MethodElicit, mcp.MethodSample} }

func memberNames(object rawjson.Value) string {
	var names []string
	for name := range object.Members() {
		names = append(names, name)
	}
	return strings.Join(names, ", ")
}

// fromNextConnect ends the answer of a command that does not change the present connection.
func (s *shell) fromNextConnect() string {
	if s.client == nil {
		return "."
	}
	return " from the next connect. Type connect to reconnect now."
}

func (s *shell) capSet(_ context.Context, rest string) error {
	method, text := cutWord(rest)
	if text == "" {
		return errUsage
	}
	answer, err := s.object(text)
	if err != nil {
		return err
	}
	hint := suggest.Hint(method, answerable())
	if hint != "" && !slices.Contains(answerable(), method) {
		s.Status.Warn("the protocol has no request %q%s", method, hint)
	}
	s.Answers[method] = answer.Compact()
	return s.say("%s will get this answer%s", method, s.fromNextConnect())
}

func (s *shell) capList(context.Context, string) error {
	if s.JSON {
		return s.Out.Value(s.Answers)
	}
	if len(s.Answers) == 0 {
		return s.say("No answers are set. \"help cap-set\" has examples.")
	}
	var lines []string
	for _, method := range slices.Sorted(maps.Keys(s.Answers)) {
		lines = append(lines, method+"  "+s.Answers[method].String())
	}
	return s.say("%s", strings.Join(lines, "\n"))
}

func (s *shell) capRemove(_ context.Context, method string) error {
	if !s.Answers[method].Exists() {
		return fmt.Errorf("no answer is set for %q%s", method, suggest.Hint(method, slices.Sorted(maps.Keys(s.Answers))))
	}
	delete(s.Answers, method)
	return s.say("The answer to %s is removed%s", method, s.fromNextConnect())
}

func (s *shell) setTimeout(_ context.Context, text string) error {
	timeout, err := config.ParseDuration(text)
	if err != nil {
		return fmt.Errorf("set-timeout: %w", err)
	}
	s.Timeout = timeout
	if s.client != nil {
		s.client.SetTimeout(timeout)
	}
	return s.say("The time-out is %s.", timeout)
}

func (s *shell) setLogLevel(ctx context.Context, level string) error {
	if !slices.Contains(mcp.Levels(), level) {
		return fmt.Errorf("%q is not one of %s", level, strings.Join(mcp.Levels(), ", "))
	}
	s.LogLevel = level
	if s.client != nil {
		if err := s.client.SetLogLevel(ctx, level); err != nil {
			return err
		}
	}
	return s.say("The log level is %s.", level)
}

func (s *shell) setName(_ context.Context, name string) error {
	if unquote(name) == "" {
		return errUsage
	}
	s.name = unquote(name)
	return s.say("The export will name the server %s.", s.name)
}

func (s *shell) setEnv(_ context.Context, rest string) error {
	if s.lastingName() != "" {
		return errors.New(`set-env cannot change a connection that is open: give -e to "mcpscope connection open"`)
	}
	key, value, given := cutVariable(rest)
	if !given {
		return errUsage
	}
	if err := target.CheckVariable(key, value); err != nil {
		return err
	}
	s.env[key] = value
	return s.say("%s is set%s", key, s.fromNextConnect())
}

// cutVariable reads "KEY VALUE" or "KEY=VALUE".
func cutVariable(text string) (key, value string, given bool) {
	key, value = cutWord(text)
	given = value != ""
	if strings.Contains(key, "=") {
		key, value, given = strings.Cut(unquote(text), "=")
	}
	return key, unquote(value), given
}
