package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/mcp"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// readProfile reads the connect form. Of its fields a script need send only target.
func (r *request) readProfile() (connect.Profile, error) {
	trimmed := func(name string) string { return strings.TrimSpace(r.field(name)) }
	p := connect.Profile{Demo: r.field("demo"), LogLevel: mcp.Levels()[0], Insecure: r.field("tls") == "skip", Verify: r.field("tls") == "verify",
		NoRetry: r.field("repairs") == "off",
		CACert:  shellwords.ExpandHome(trimmed("ca_cert")), ClientCert: shellwords.ExpandHome(trimmed("client_cert")), ClientKey: shellwords.ExpandHome(trimmed("client_key"))}
	var err error
	switch name := r.field("server"); {
	case name != "":
		inputs := map[string]string{}
		for key := range r.req.PostForm {
			if id, ok := strings.CutPrefix(key, "input."); ok {
				inputs[id] = r.field(key)
			}
		}
		p.Demo, err = "", r.ws.UseServer(&p, name, inputs)
	case p.Demo == "":
		p.Target, err = r.readTarget()
	}
	var revisionErr, rootsErr, answersErr error
	p.Revision, revisionErr = revision.Pin(cmp.Or(r.field("protocol"), r.Manager.Settings().ProtocolVersion))
	p.Roots, rootsErr = mcp.ParseRoots(r.field("roots"))
	answers := slices.DeleteFunc(strings.Split(r.field("answers"), "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	p.Answers, answersErr = mcp.ParseAnswers("fixed answers", answers)
	// A box that is not ticked is not posted, which means "off" only if the whole form was.
	if r.field("form") != "" {
		p.Without = slices.DeleteFunc(mcp.Capabilities(), func(c mcp.Capability) bool { return slices.Contains(r.req.PostForm["capability"], string(c)) })
	}
	if err := cmp.Or(err, revisionErr, rootsErr, answersErr); err != nil {
		return p, err
	}
	if err := r.ws.Policy().Mark(&p, strings.Split(trimmed("secrets"), "\n")); err != nil {
		return p, fmt.Errorf("more secrets: %w", err)
	}
	return p, nil
}

func (r *request) readTarget() (target.Target, error) {
	if strings.TrimSpace(r.field("target")) == "" {
		return target.Target{}, errors.New("type a server's URL or the command that starts it, or try the demo server")
	}
	t, err := target.Parse(r.field("target"))
	if err != nil {
		return t, err
	}
	if t.URL != "" {
		t.Header, err = target.ParseHeaders(r.field("headers"))
		if err != nil {
			return t, fmt.Errorf("headers: %w", err)
		}
		t.Transport, err = target.ParseTransport(r.field("transport"))
		if t.Transport == target.Stdio {
			t.Transport = ""
		}
		return t, err
	}
	env, err := target.ParseEnv(r.field("env"))
	if err != nil {
		return t, fmt.Errorf("variables: %w", err)
	}
	if len(t.Env) == 0 {
		t.Env = env
	}
	maps.Copy(t.Env, env)
	t.Dir = shellwords.ExpandHome(strings.TrimSpace(r.field("cwd")))
	return t, nil
}

// formValues is the reverse of readProfile. Of a configured server it gives only the name.
func formValues(p connect.Profile) url.Values {
	values := url.Values{"form": {"full"}, "protocol": {cmp.Or(p.Revision, "auto")}, "server": {p.Target.Name}, "demo": {p.Demo},
		"ca_cert": {p.CACert}, "client_cert": {p.ClientCert}, "client_key": {p.ClientKey}, "roots": {mcp.FormatRoots(p.Roots)}}
	var headers, env, answers []string
	if t := p.Target; t.Name == "" && p.Demo == "" {
		for _, name := range slices.Sorted(maps.Keys(t.Header)) {
			for _, value := range t.Header[name] {
				headers = append(headers, name+": "+value)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(t.Env)) {
			env = append(env, name+"="+envValue(t.Env[name]))
		}
		values.Set("target", t.Endpoint())
		values.Set("cwd", t.Dir)
		if t.URL != "" {
			values.Set("transport", t.Transport)
		}
	}
	for _, method := range slices.Sorted(maps.Keys(p.Answers)) {
		answers = append(answers, method+"="+p.Answers[method].String())
	}
	values.Set("headers", strings.Join(headers, "\n"))
	values.Set("env", strings.Join(env, "\n"))
	values.Set("secrets", strings.Join(slices.Concat(p.SecretNames, p.SecretValues), "\n"))
	values.Set("answers", strings.Join(answers, "\n"))
	if p.NoRetry {
		values.Set("repairs", "off")
	}
	if p.Insecure {
		values.Set("tls", "skip")
	} else if p.Verify {
		values.Set("tls", "verify")
	}
	for _, c := range mcp.Capabilities() {
		if p.Offers(c) {
			values.Add("capability", string(c))
		}
	}
	return values
}

// envValue quotes a value if target.ParseEnv would otherwise read it differently.
func envValue(value string) string {
	for _, form := range []string{value, "'" + value + "'"} {
		if env, err := target.ParseEnv("A=" + form); err == nil && env["A"] == value && len(env) == 1 {
			return form
		}
	}
	return rawjson.String(value).String()
}
