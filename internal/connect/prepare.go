package connect

import (
	"cmp"
	"maps"
	"slices"

	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
)

// Output says where a connection's traffic goes. With the zero value it is not kept.
type Output struct {
	ID        string // of the connection in the transcript; a new one if ""
	Sink      transcript.Sink
	Inspector transcript.Inspector
	// Stderr gets each line that a server's process writes there, with its secrets masked. It may be nil.
	Stderr func(line string)
}

// Prepare applies the settings and the policy to a profile. It sends nothing and starts nothing: see
// Connection.Open.
func (p Policy) Prepare(profile Profile, out Output) (*Connection, error) {
	recorder := transcript.NewRecorder(out.Sink, transcript.RecorderOptions{
		Owner: p.owner, Connection: cmp.Or(out.ID, transcript.NewID()), Inspector: out.Inspector})
	recorder.Secrets().Add(profile.Hidden...)
	c := &Connection{policy: p, profile: profile, stderr: out.Stderr,
		options: mcp.Options{Target: profile.Target, Revision: profile.Revision, Limits: p.settings.Limits, Recorder: recorder}}
	if p.Restricts(profile) {
		// A file server takes a client's roots as the folders that it may read.
		c.options.Without = []mcp.Capability{mcp.RootsCapability}
		c.options.Label = profile.Target.Name
	}
	if profile.Target.URL == "" {
		if !p.Allows(RunCommands) && !p.Restricts(profile) {
			return nil, ErrCommand
		}
		return c, nil
	}
	if err := c.prepareHTTP(); err != nil {
		return nil, err
	}
	c.prepareAccount()
	return c, nil
}

// operatorsServer reports whether a visitor uses a server that the operator chose: a configured one,
// or the demo.
func (c *Connection) operatorsServer() bool {
	return c.Restricted() || !c.policy.trusted && c.profile.Demo != ""
}

func (c *Connection) prepareHTTP() (err error) {
	settings, profile, t := c.policy.settings, c.profile, c.profile.Target
	isFile := func(value string) bool { return value != "" && !transport.IsPEM(value) }
	if !c.policy.Allows(ReadFiles) && slices.ContainsFunc([]string{profile.CACert, profile.ClientCert, profile.ClientKey}, isFile) {
		return ErrFile
	}
	saved, verify := settings.For(t.URL)
	header := saved.Clone()
	maps.Copy(header, t.Header)
	tls := transport.TLSOptions{Insecure: !verify && !profile.Verify, InsecureEverywhere: profile.Insecure,
		CACert: cmp.Or(profile.CACert, settings.CACert), ClientCert: profile.ClientCert, ClientKey: profile.ClientKey}
	visitorsServer := !c.policy.trusted && !c.operatorsServer()
	if tls.ClientCert == "" && tls.ClientKey == "" && !visitorsServer {
		tls.ClientCert, tls.ClientKey = settings.ClientCert, settings.ClientKey
	}
	if c.operatorsServer() {
		// The operator's headers must not reach a visitor, whatever their names.
		c.options.Recorder.HideHeaders(saved)
		if t.Name != "" {
			c.options.Recorder.HideHeaders(t.Header)
		} else if len(saved) > 0 {
			// A visitor's own headers, such as Host, could send the operator's to another server.
			header = saved
		}
		tls.InsecureEverywhere, tls.CACert = false, settings.CACert
	}
	c.options.Target.Header = header
	c.options.HTTP, err = transport.NewClient(transport.ClientOptions{Home: t.URL, TLS: tls, Limits: settings.Limits, Recorder: c.options.Recorder,
		Policy: transport.Policy{PublicOnly: visitorsServer, Allow: settings.AllowHosts}})
	return err
}
