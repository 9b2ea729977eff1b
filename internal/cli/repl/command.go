package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"mcpscope/internal/cli/lineedit"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/rawjson"
)

type command struct {
	name, usage, summary string
	detail               string // for "help NAME"
	connected            bool   // it needs a connection
	run                  func(s *shell, ctx context.Context, rest string) error
}

const argumentsHelp = "The arguments are a JSON object, or its members with bare keys and either quote. Tab completes the keys.\n"

// commands returns the commands in the order of the help.
func commands() []command {
	return []command{
		{name: "connect", usage: "[CMD ARGS | SERVER]", summary: "Start a server on stdio, or use a configured one", run: (*shell).connect,
			detail: "With nothing after it, connect to the last server again.\n  connect npx -y @modelcontextprotocol/server-filesystem .\n  connect mcpscope demo"},
		{name: "connect-http", usage: "URL", summary: "Connect over Streamable HTTP, or else HTTP+SSE", run: (*shell).connectHTTP,
			detail: "After the URL it takes -H 'Name: value' and --bearer TOKEN.\n  connect-http localhost:3000/mcp -H 'X-Team: docs'"},
		{name: "disconnect", summary: "End the connection", run: (*shell).disconnectCommand},
		{name: "status", summary: "Show the connection, the time-out and what is waiting", run: (*shell).status},
		{name: "servers", summary: "List the configured servers", run: (*shell).servers},

		{name: "tools", summary: "List the tools; * marks a required key", connected: true, run: lister(mcp.Tools)},
		{name: "describe", usage: "[NAME]", summary: "Show one tool in full, or all that the server offers", connected: true, run: (*shell).describe},
		{name: "call", usage: "NAME [JSON]", summary: "Call a tool", connected: true, run: (*shell).call,
			detail: argumentsHelp + "Ctrl-C cancels the call.\n  call echo {\"message\": \"hi\"}\n  call echo message: 'hi'"},
		{name: "resources", summary: "List the resources and their templates", connected: true, run: (*shell).resources},
		{name: "read", usage: "URI", summary: "Read a resource", connected: true, run: (*shell).read},
		{name: "subscribe", usage: "URI", summary: "Be notified when a resource changes", connected: true, run: subscriber(true)},
		{name: "unsubscribe", usage: "URI", summary: "End those notifications", connected: true, run: subscriber(false)},
		{name: "prompts", summary: "List the prompts; * marks a required argument", connected: true, run: lister(mcp.Prompts)},
		{name: "prompt", usage: "NAME [JSON]", summary: "Get a prompt", connected: true, run: (*shell).getPrompt,
			detail: argumentsHelp + "  prompt harbour_briefing {\"harbour\": \"saltby\"}"},
		{name: "send", usage: "METHOD [JSON]", summary: "Send any request, and show its result as JSON", connected: true, run: (*shell).send,
			detail: "  send tools/list"},
		{name: "log", summary: "Show the notifications, the server's requests and its stderr, and clear them", run: (*shell).showLog,
			detail: "The prompt counts what is waiting. With --live each is printed as it arrives."},

		{name: "cap-set", usage: "METHOD JSON", summary: "Answer the server's requests of a method, from the next connect", run: (*shell).capSet,
			detail: "Its capability is advertised too. A request with no answer gets method-not-found.\n" +
				"  cap-set roots/list {\"roots\": [{\"uri\": \"file:///srv/project\"}]}\n" +
				"  cap-set elicitation/create {\"action\": \"accept\", \"content\": {\"name\": \"Test\"}}\n" +
				"  cap-set sampling/createMessage {\"role\": \"assistant\", \"model\": \"none\", \"content\": {\"type\": \"text\", \"text\": \"hi\"}}"},
		{name: "cap-list", summary: "List the answers from cap-set", run: (*shell).capList},
		{name: "cap-remove", usage: "METHOD", summary: "Remove an answer from cap-set", run: (*shell).capRemove},
		{name: "set-timeout", usage: "SECONDS", summary: "Set how long a request may be silent (default 10)", run: (*shell).setTimeout},
		{name: "set-log-level", usage: "LEVEL", summary: "Ask for log messages from a level up (default debug)", run: (*shell).setLogLevel},
		{name: "set-name", usage: "NAME", summary: "Name the server in the export (default mcp-server)", run: (*shell).setName},
		{name: "set-env", usage: "KEY VALUE", summary: "Set a variable for the next connect and the export", run: (*shell).setEnv},
		{name: "export", usage: "[FILE]", summary: "Print the server as an mcpServers entry, or merge it into a file", run: (*shell).export},

		{name: "check", usage: "[FLAGS]", summary: "Check the server's conformance", run: (*shell).check,
			detail: "It makes a connection of its own, and takes the flags of \"mcpscope check\", such as --test-tools."},
		{name: "har", usage: "[--mask-messages] FILE", summary: "Save this session's traffic as HAR", run: (*shell).saveHAR},
		{name: "history", summary: "Show earlier commands", run: (*shell).showHistory,
			detail: "They are kept between runs, with secrets masked. Ctrl-R finds the last one that contains what you have typed."},
		{name: "clear", summary: "Clear the screen", run: (*shell).clear},
		{name: "help", usage: "[COMMAND]", summary: "List the commands, or explain one", run: (*shell).help},
		{name: "quit", summary: "Leave the REPL", run: quit},
		{name: "exit", summary: "Leave the REPL", run: quit},
	}
}

func commandNames() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

func findCommand(name string) (command, error) {
	for _, c := range commands() {
		if strings.EqualFold(c.name, name) {
			return c, nil
		}
	}
	return command{}, fmt.Errorf("unknown command %q%s", terminal.Truncate(name, 60), cmp.Or(suggest.Hint(name, commandNames()), "; help lists them"))
}

// errUsage is a command's answer to arguments of the wrong shape.
var errUsage = errors.New("wrong usage")

func (c command) synopsis() string { return strings.TrimSpace(c.name + " " + c.usage) }

func (c command) needsArguments() bool { return c.usage != "" && c.usage[0] != '[' }

func (c command) misuse() error { return errors.New("usage: " + c.synopsis()) }

func quit(*shell, context.Context, string) error { return errQuit }

func (s *shell) help(_ context.Context, name string) error {
	all := commands()
	if name != "" {
		c, err := findCommand(name)
		if err != nil {
			return err
		}
		if !s.JSON {
			return s.say("%s", strings.TrimSpace(c.synopsis()+"\n"+c.summary+".\n"+c.detail))
		}
		all = []command{c}
	}
	var t terminal.Table
	var objects []rawjson.Value
	for _, c := range all {
		t.Add(c.synopsis(), c.summary)
		objects = append(objects, rawjson.Object(rawjson.M("usage", rawjson.String(c.synopsis())), rawjson.M("summary", rawjson.String(c.summary)),
			rawjson.M("detail", rawjson.Optional(c.detail))))
	}
	if s.JSON {
		return s.Out.JSON(rawjson.Array(objects...))
	}
	return s.Out.Table(t)
}

func (s *shell) clear(context.Context, string) error {
	if !s.Out.Terminal {
		return nil
	}
	_, err := io.WriteString(s.Out.To, lineedit.ClearScreen)
	return err
}
