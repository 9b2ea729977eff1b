package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/cli/present"
	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/transcript"
)

// keptProfile returns the lasting connection's choices, with those that this command may change.
func (a *app) keptProfile(f *targetFlags) (connect.Profile, error) {
	p := a.keeper.Choices().Profile
	if flag := f.handshakeFlag(); flag != "" && !f.separate {
		return p, fmt.Errorf("--%s cannot change a connection that is open: give it to \"mcpscope connection open\"", flag)
	}
	p.Target.Header, p.Target.Env, p.Answers = p.Target.Header.Clone(), maps.Clone(p.Target.Env), maps.Clone(p.Answers)
	p.SecretNames, p.SecretValues = slices.Clone(p.SecretNames), slices.Clone(p.SecretValues)
	p.NoRetry, p.Apps, p.Insecure = p.NoRetry || f.noRetry, p.Apps || f.apps, p.Insecure || f.insecure
	p.CACert, p.ClientCert, p.ClientKey = cmp.Or(f.caCert, p.CACert), cmp.Or(f.clientCert, p.ClientCert), cmp.Or(f.clientKey, p.ClientKey)
	return p, nil
}

// handshakeFlag returns the first flag that is given and says how to connect, or "".
func (f *targetFlags) handshakeFlag() string {
	given := map[string]bool{"transport": f.transport != "", "protocol": f.protocol != "", "header": f.headers != nil, "bearer": f.bearer != "",
		"env": f.env != nil, "apps": f.apps, "secret": f.secrets != nil, "insecure": f.insecure, "ca-cert": f.caCert != "",
		"client-cert": f.clientCert != "", "client-key": f.clientKey != ""}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if given[name] {
			return name
		}
	}
	return ""
}

// useLasting returns this command's use of the lasting connection.
func (a *app) useLasting(ctx context.Context, settings *config.Config, p connect.Profile, out connect.Output) (*connect.Connection, error) {
	lasting, err := a.keeper.Lasting(ctx)
	if err != nil {
		return nil, err
	}
	conn := lasting.Use(p, settings.Limits, out)
	a.cleanups = append(a.cleanups, conn.Close)
	a.maskSecretsOf(conn)
	for _, method := range lasting.Info().Unadvertised(p.Answers) {
		a.notes().Warn("the handshake of this connection did not advertise the capability for %[1]s, so the server may not send it.\n"+
			"To advertise it, give --answer %[1]s=JSON to \"mcpscope connection open\" too.", method)
	}
	return conn, nil
}

// beside is for a command that connects to a lasting connection's server by itself. Its traffic is recorded too.
func (a *app) beside(p connect.Profile, out *connect.Output) {
	command, sinks := a.args[0], transcript.Sinks{}
	id, sink, end := a.keeper.Record(command)
	if out.Sink != nil {
		sinks = append(sinks, out.Sink)
	}
	out.ID, out.Sink, a.cleanups = id, append(sinks, sink), append(a.cleanups, end)
	switch {
	case command == "login" || command == "logout":
	case p.Target.URL == "":
		a.status("%s starts a second process of the server, and leaves the one of %s alone.", command, a.keeper.Name)
	case a.keeper.SessionAnswers():
		a.status("%s opens sessions of its own, beside that of %s.", command, a.keeper.Name)
		a.cleanups = append(a.cleanups, func() {
			if !a.keeper.SessionAnswers() {
				a.notes().Warn("since %s ran, the session of %s no longer answers. The server may keep only one session at a time.\n"+
					"To open a new one: mcpscope connection restart %[2]s", command, a.keeper.Name)
			}
		})
	}
}

// inBackground reports whether the command runs over a lasting connection that is open.
func (a *app) inBackground() bool { return a.keeper != nil && a.keeper.Choices() != nil }

// errOtherServer is needed because the background process has the folder, the variables and the server list of "connection open".
var errOtherServer = errors.New("a command with --connection cannot also start or look up another server: run that without --connection; for diff, save a snapshot of it first")

// warnOfUnreadFiles is for a command that names other files than "connection open" did.
func (a *app) warnOfUnreadFiles() {
	opened := a.keeper.Choices()
	for _, f := range [][3]string{{"--config", a.configFile, opened.ConfigFlag}, {"--mcp-config", a.serverList, opened.ServerListFlag}} {
		if f[1] != "" && filepath.Clean(f[1]) != filepath.Clean(f[2]) {
			a.notes().Warn("%s does not change the connection %s, which keeps the settings and the server that it was opened with", f[0], a.keeper.Name)
		}
	}
}

// pointToConnection takes the error of a command without --connection. One of its names may be that of a connection.
func (a *app) pointToConnection(err error, names []string) error {
	if err == nil || exitCode(err) != exitUsage || errors.As(err, new(silentExit)) || present.IsClosedPipe(err) {
		return err
	}
	folder, _ := a.connectionFolder() // the error is about something else
	if folder == "" {
		return err
	}
	open, _ := folder.Names()
	for _, name := range open {
		isNamed := func(arg string) bool {
			return arg == name || strings.HasPrefix(arg, name+".") && strings.Contains(arg, "(")
		}
		if slices.ContainsFunc(names, isNamed) && !hasServer(a.servers, name) {
			return fmt.Errorf("%w\n%s is a lasting connection: name it with --connection %[2]s", err, name)
		}
	}
	return err
}
