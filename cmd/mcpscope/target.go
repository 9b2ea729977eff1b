package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// targetFlags are the flags of every command that connects.
type targetFlags struct {
	url, command, server           string
	connection                     string
	transport, protocol            string
	headers, env, answers, secrets []string
	bearer, timeout, har, logLevel string
	caCert, clientCert, clientKey  string
	insecure, debug, maskMessages  bool
	noRetry, apps                  bool
	// anySecret allows a --secret that matches nothing, for a command that may use several servers or must not fail.
	anySecret bool
	// separate is for a command that would harm a lasting connection, or needs no session. It takes only its server from that.
	separate bool
}

func (f *targetFlags) register(cmd *cobra.Command) {
	f.registerForOpening(cmd)
	cmd.Flags().StringVar(&f.connection, "connection", "", "the `NAME` of a lasting connection, from \"mcpscope connection open\"")
}

// registerForOpening adds all but --connection.
func (f *targetFlags) registerForOpening(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "the server's `URL` (also --connect-http)")
	flags.StringVar(&f.command, "command", "", "the `COMMAND` line that starts the server (also --connect)")
	flags.StringVar(&f.server, "server", "", "a configured server's `NAME`")
	flags.StringVar(&f.transport, "transport", "", "auto, http, sse or stdio")
	flags.StringVar(&f.protocol, "protocol", "", "auto, or the `REVISION` to pin")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "send a `HEADER`, as 'Name: value'")
	flags.StringVar(&f.bearer, "bearer", "", "send this bearer `TOKEN`")
	flags.StringArrayVarP(&f.env, "env", "e", nil, "give the process a variable, as `KEY=VALUE`")
	flags.StringVar(&f.timeout, "timeout", "", "give up after this `TIME`: seconds, or such as 2m")
	flags.BoolVar(&f.noRetry, "no-retry", false, "make no repair: open no new session, send nothing twice, and skip no faulty text")
	flags.BoolVar(&f.apps, "apps", f.apps, "advertise MCP Apps, for which a server may list further tools")
	f.registerTLS(flags)
	flags.BoolVar(&f.debug, "debug", false, "print the wire and the server's stderr")
	flags.StringVar(&f.har, "har", "", "save the run as a HAR `FILE`")
	flags.BoolVar(&f.maskMessages, "mask-messages", false, "in --har, also mask the secrets inside MCP messages")
	f.registerSecret(flags)
	flags.StringArrayVar(&f.answers, "answer", nil, "answer the server's requests of a method, as `METHOD=JSON`")
	flags.StringVar(&f.logLevel, "log-level", "", "ask for the server's log messages from this `LEVEL` up, and print them")
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(map[string]string{"connect-http": "url", "connect": "command"}[name], name))
	})
}

func (f *targetFlags) registerSecret(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.secrets, "secret", nil, "also mask the header, variable, flag or parameter of this `NAME`, or this value")
}

func (f *targetFlags) registerTLS(flags *pflag.FlagSet) {
	flags.BoolVar(&f.insecure, "insecure", false, "do not check TLS certificates")
	flags.StringVar(&f.caCert, "ca-cert", "", "also trust the CA in this `FILE`")
	flags.StringVar(&f.clientCert, "client-cert", "", "send the client certificate in this `FILE`")
	flags.StringVar(&f.clientKey, "client-key", "", "the `FILE` with the client certificate's key")
}

const waitUsage = "wait up to this `TIME` for an HTTP server to start, in addition to --timeout"

// addWait reads the value of --wait, and adds it to --timeout.
func (f *targetFlags) addWait(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	wait, err := config.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("--wait: %w", err)
	}
	// A --timeout that does not parse is refused later, under its own name.
	timeout, err := config.ParseDuration(f.timeout)
	if err == nil {
		f.timeout = (timeout + wait).Round(time.Millisecond).String()
	}
	return wait, nil
}

// given reports whether a flag names the target.
func (f *targetFlags) given() bool {
	return f.url != "" || f.command != "" || f.server != "" || f.connection != ""
}

// profile reads the flags. With none that names a target, it is the setting server_url.
func (a *app) profile(f *targetFlags, settings *config.Config) (connect.Profile, error) {
	p := connect.Profile{NoRetry: f.noRetry, Apps: f.apps, Insecure: f.insecure, CACert: f.caCert, ClientCert: f.clientCert, ClientKey: f.clientKey,
		Answers: map[string]rawjson.Value{}}
	var err error
	switch {
	case len(slices.DeleteFunc([]string{f.url, f.command, f.server, f.connection}, func(s string) bool { return s == "" })) > 1:
		err = errors.New("give only one of --url, --command, --server and --connection")
	case f.connection != "":
		p, err = a.keptProfile(f)
	case a.inBackground() && f.url == "":
		err = errOtherServer
	case f.server != "":
		err = a.resolveServer(&p, f.server, settings)
	case strings.HasPrefix(f.command, "http://") || strings.HasPrefix(f.command, "https://"):
		err = errors.New("--command and --connect start a process; give a URL with --url")
	case f.command != "":
		p.Target, err = target.ParseCommand(f.command)
	case f.url != "" || settings.ServerURL != "":
		p.Target.URL, err = target.ParseURL(cmp.Or(f.url, settings.ServerURL))
		if settings.Transport != target.Stdio {
			p.Target.Transport = settings.Transport
		}
	case a.keeper != nil:
		err = errors.New("name a server with --url URL, --command 'CMD ARGS' or --server NAME")
	default:
		err = errors.New("name a server with --url URL, --command 'CMD ARGS', --server NAME or --connection NAME")
	}
	if err != nil {
		return p, err
	}
	if f.connection == "" {
		p.Revision = settings.ProtocolVersion
	}
	p.Revision, err = revision.Pin(cmp.Or(f.protocol, p.Revision))
	if err != nil {
		return p, err
	}
	p.LogLevel = cmp.Or(f.logLevel, p.LogLevel)
	if f.logLevel != "" && !slices.Contains(mcp.Levels(), f.logLevel) {
		return p, fmt.Errorf("--log-level: %q is not one of %s", f.logLevel, strings.Join(mcp.Levels(), ", "))
	}
	answers, err := mcp.ParseAnswers("--answer", f.answers)
	if err != nil {
		return p, err
	}
	maps.Copy(p.Answers, answers)
	if err := f.apply(&p.Target); err != nil {
		return p, err
	}
	err = a.markSecrets(f, settings, &p)
	return p, err
}

func (a *app) markSecrets(f *targetFlags, settings *config.Config, p *connect.Profile) error {
	err := flagged("--secret", connect.ForCommandLine(settings).Mark(p, f.secrets))
	if err != nil && f.anySecret {
		a.notes().Warn("%v", err)
		return nil
	}
	return err
}

func (a *app) resolveServer(p *connect.Profile, name string, settings *config.Config) error {
	list, err := a.serversIn(settings)
	if err != nil {
		return err
	}
	server, err := list.Get(name)
	if err != nil {
		return err
	}
	if notice := server.Notice(); notice != "" {
		a.status("%s", notice)
	}
	resolved, err := server.Resolve(a.asker())
	a.warn(resolved.Warnings)
	p.Use(resolved)
	p.ServerFile = server.File
	return err
}

// apply changes a target as the flags say.
func (f *targetFlags) apply(t *target.Target) error {
	if f.transport != "" {
		kind, err := target.ParseTransport(f.transport)
		if err != nil {
			return fmt.Errorf("--transport: %w", err)
		}
		if kind != "" && (kind == target.Stdio) != (t.URL == "") {
			return fmt.Errorf("--transport %s does not fit the target: stdio is for a command, http and sse for a URL", kind)
		}
		t.Transport = kind
	}
	header := http.Header{}
	for _, text := range f.headers {
		parsed, err := target.ParseHeaders(text)
		if err != nil {
			return fmt.Errorf("-H: %w", err)
		}
		for name, values := range parsed {
			header[name] = append(header[name], values...)
		}
	}
	if f.bearer != "" {
		value, err := target.Bearer(f.bearer)
		if err != nil {
			return fmt.Errorf("--bearer: %w", err)
		}
		header.Set("Authorization", value)
	}
	if t.Header == nil {
		t.Header = http.Header{}
	}
	maps.Copy(t.Header, header)
	for _, text := range f.env {
		name, value, err := target.ParseVariable(text)
		if err != nil {
			return fmt.Errorf("-e: %w", err)
		}
		if t.Env == nil {
			t.Env = map[string]string{}
		}
		t.Env[name] = value
	}
	return nil
}
