package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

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
	case command != "check" && command != "doctor" && command != "fuzz":
	case p.Target.URL == "":
		a.status("%s starts a second process of the server, so that the one of %s keeps its state.", command, a.keeper.Name)
	default:
		a.status("%s makes a connection of its own to the server, so that %s keeps its session.", command, a.keeper.Name)
	}
}
