package repl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/cli/present"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/rawjson"
)

func (s *shell) connect(ctx context.Context, rest string) error {
	if rest == "" && s.destination == nil {
		return errUsage
	}
	if rest == "" {
		return s.connectTo(ctx, *s.destination)
	}
	// A broken server list must not block a command that was typed in full.
	list, err := s.Servers()
	if err == nil && slices.Contains(list.AllNames(), unquote(rest)) {
		return s.connectTo(ctx, Destination{Server: unquote(rest)})
	}
	first, _ := cutWord(rest)
	t, err := target.Parse(first)
	if err == nil && t.URL != "" {
		return s.connectHTTP(ctx, rest)
	}
	return s.connectTo(ctx, Destination{Command: rest})
}

func (s *shell) connectHTTP(ctx context.Context, rest string) error {
	// The URL is cut off first, since the & of a query is no shell operator here.
	var d Destination
	d.URL, rest = cutWord(rest)
	for rest != "" {
		var flag, value string
		flag, rest = cutWord(rest)
		value, rest = cutWord(rest)
		switch {
		case value != "" && (flag == "-H" || flag == "--header"):
			d.Headers = append(d.Headers, value)
		case value != "" && flag == "--bearer":
			d.Bearer = value
		default:
			return errors.New("usage: connect-http URL [-H 'Name: value'] [--bearer TOKEN]")
		}
	}
	return s.connectTo(ctx, d)
}

// lastingName returns the name of the lasting connection that the REPL belongs to, or "".
func (s *shell) lastingName() string {
	if s.Start == nil {
		return ""
	}
	return s.Start.Connection
}

// withChoices applies the REPL's own settings to a profile.
func (s *shell) withChoices(p connect.Profile) connect.Profile {
	if s.lastingName() != "" {
		p.Answers, p.LogLevel = maps.Clone(p.Answers), cmp.Or(s.LogLevel, p.LogLevel)
		maps.Copy(p.Answers, s.Answers)
		return p
	}
	p.Answers, p.LogLevel = maps.Clone(s.Answers), cmp.Or(s.LogLevel, "debug")
	if p.Target.URL == "" {
		env := map[string]string{}
		maps.Copy(env, p.Target.Env)
		maps.Copy(env, s.env)
		p.Target.Env = env
	}
	return p
}

func (s *shell) connectTo(ctx context.Context, d Destination) error {
	p, err := s.Resolve(d)
	if err != nil {
		return err
	}
	conn, err := s.Prepare(s.withChoices(p), s.record)
	if err != nil {
		return err
	}
	s.disconnect()
	s.Status.ForgetAll()
	s.destination, s.profile, s.conn = &d, p, conn
	client, err := doctor.Open(ctx, s.attempt())
	s.Status.EndProgress()
	if err != nil {
		s.Status.Findings(conn.Findings()...)
		s.disconnect()
		return err
	}
	s.client = client
	client.AwaitRoots(ctx)
	info := client.Info()
	s.label.Store(cmp.Or(p.Target.Name, info.ServerInfo.Get("name").Text(), p.Label()))
	if err := s.say("Connected to %s\nProtocol %s over %s", s.identity(), info.ProtocolVersion, info.Transport); err != nil || s.JSON {
		return err
	}
	return s.Out.Capabilities(info)
}

func (s *shell) identity() string {
	identity := present.Identity(s.client.Info().ServerInfo)
	if s.lastingName() != "" {
		identity += ", through the lasting connection " + s.lastingName()
	}
	return identity
}

func (s *shell) attempt() cause.Attempt {
	return cause.Attempt{Conn: s.conn, Progress: s.Status.Doing,
		Options: connect.ClientOptions{Listen: true, RequestTimeout: s.Timeout, OnEvent: s.onEvent}}
}

func (s *shell) onEvent(e mcp.Event) {
	switch {
	case e.Kind == mcp.ListChanged: // the notification itself is logged
	case e.Kind == mcp.Warned || e.Kind == mcp.Reopened: // the findings follow the command
	case e.Kind == mcp.Notified && e.Message.Method == "notifications/subscriptions/acknowledged": // it has no news for the user
	case e.Kind == mcp.Lost:
		s.noteLoss(e.Err)
	case e.Kind == mcp.Noted:
		s.Status.Say("%s", e.Text)
	default:
		s.log.add(s.logLine(e), e.Kind != mcp.Stderr && !s.Live)
		if s.Live {
			s.Status.Event(e)
		} else if s.editor != nil && s.log.dueForRedraw() {
			time.AfterFunc(redrawPause, s.editor.Refresh)
		}
	}
}

// noteLoss prints the loss of the connection at once if the prompt is showing. Otherwise report prints it after the command.
func (s *shell) noteLoss(err *transport.Error) {
	s.label.Store("")
	if s.editor == nil || s.running.Load() {
		s.lost.Store(err)
		return
	}
	s.lost.Store(errGone)
	s.Status.Error("error", err)
}

// errGone replaces a loss that has been printed.
var errGone = &transport.Error{Kind: transport.Closed, Message: "The server is gone. Type connect to start again."}

func (s *shell) disconnect() {
	if s.conn != nil {
		s.conn.Close()
	}
	s.client = nil
	s.lost.Store(nil)
	s.label.Store("")
}

func (s *shell) requireConnection() error {
	switch lost := s.lost.Load(); {
	case lost != nil:
		s.disconnect()
		return lost
	case s.client != nil:
		return nil
	case s.destination != nil:
		return errors.New("not connected; type connect to reach the last server again")
	}
	return errors.New("not connected; use connect CMD ARGS or connect-http URL")
}

func (s *shell) disconnectCommand(context.Context, string) error {
	if s.client == nil {
		return s.say("Not connected.")
	}
	s.disconnect()
	return s.say("Disconnected.")
}

func (s *shell) status(context.Context, string) error {
	var t terminal.Table
	var members []rawjson.Member
	add := func(name, value string) {
		if value != "" {
			t.Add(name, value)
			members = append(members, rawjson.M(strings.ToLower(name), rawjson.String(value)))
		}
	}
	if s.client == nil || s.lost.Load() != nil {
		add("Connection", "not connected")
	} else {
		info := s.client.Info()
		add("Connection", "connected to "+s.identity())
		add("Endpoint", s.profile.Endpoint())
		add("Transport", string(info.Transport))
		add("Protocol", info.ProtocolVersion)
		add("Session", info.SessionID)
		if info.PID != 0 {
			add("Process", strconv.Itoa(info.PID))
		}
		add("Capabilities", cmp.Or(memberNames(info.Capabilities), "none"))
		add("Advertised", memberNames(info.Advertised))
		add("Subscriptions", strings.Join(s.client.Subscriptions(), ", "))
	}
	add("Timeout", s.Timeout.String())
	add("Notifications", fmt.Sprintf("%d waiting", s.log.waiting()))
	add("Name", s.exportName())
	add("Variables", strings.Join(slices.Sorted(maps.Keys(s.env)), ", "))
	if s.JSON {
		return s.Out.JSON(rawjson.Object(members...))
	}
	return s.Out.Table(t)
}

func (s *shell) servers(context.Context, string) error {
	list, err := s.Servers()
	if err != nil {
		return err
	}
	if s.JSON {
		return s.Out.JSON(present.ServersJSON(list))
	}
	return s.Out.Servers(list)
}

func (s *shell) check(ctx context.Context, rest string) error {
	if s.destination == nil {
		return s.requireConnection()
	}
	args, err := shellwords.Split(rest)
	if err != nil {
		return err
	}
	p := s.withChoices(s.profile)
	p.LogLevel = "" // as on the command line
	return s.Check(ctx, p, s.record, args)
}
