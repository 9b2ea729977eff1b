package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"strings"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/connect"
	"mcpscope/internal/target"
	"mcpscope/views"
)

// serverFields returns the fields of the form for one server.
func serverFields(d serverlist.Definition) url.Values {
	t := d.Target
	t.Name = ""
	fields := formValues(connect.Profile{Target: t})
	// "Detect" is shown wherever it gives the same, so that the text can be changed freely.
	kind := t.Transport
	if detected, err := serverlist.ParseTarget(t.Endpoint(), ""); err != nil || detected.URL != t.URL {
		kind = cmp.Or(kind, serverlist.AnyURL)
	} else if kind == target.Stdio {
		kind = ""
	}
	values := url.Values{"name": {d.Name}, "kind": {kind}, "env_file": {d.EnvFile}, "note": d.Notes,
		"target": fields["target"], "headers": fields["headers"], "env": fields["env"], "cwd": fields["cwd"]}
	if len(d.Inputs) > 0 {
		inputs, _ := json.Marshal(d.Inputs) // it has only strings and booleans
		values.Set("inputs", string(inputs))
	}
	return values
}

// joinServerForms returns several servers' fields as those of one form.
func joinServerForms(servers ...url.Values) url.Values {
	all := url.Values{}
	for i, fields := range servers {
		for name, values := range fields {
			all[views.ServerField(i, name)] = values
		}
	}
	return all
}

// readServer reads the fields of the form's server with an index.
func (r *request) readServer(index int) (c connect.ServerChange, err error) {
	field := func(name string) string { return strings.TrimSpace(r.field(views.ServerField(index, name))) }
	if err := serverlist.CheckName(field("name")); err != nil {
		return c, err
	}
	c.Target, err = serverlist.ParseTarget(field("target"), field("kind"))
	if err != nil {
		return c, err
	}
	c.Name, c.Replaces, c.Revision = field("name"), field("replaces"), field("revision")
	c.Dir, c.EnvFile, c.Marks = field("cwd"), field("env_file"), strings.Split(field("secrets"), "\n")
	c.Header, err = target.ParseHeaders(field("headers"))
	if err != nil {
		return c, fmt.Errorf("headers: %w", err)
	}
	env, err := target.ParseEnv(field("env"))
	if err != nil {
		return c, fmt.Errorf("variables: %w", err)
	}
	if c.Env == nil {
		c.Env = map[string]string{}
	}
	maps.Copy(c.Env, env)
	switch {
	case c.URL != "" && (len(c.Env) > 0 || c.Dir != ""):
		return c, errors.New("variables and a working folder are for a command, and this server has a URL: remove them, or use a header")
	case c.URL == "" && len(c.Header) > 0:
		return c, errors.New("headers are for a URL, and this server is a command: remove them, or use a variable")
	case field("inputs") != "" && json.Unmarshal([]byte(field("inputs")), &c.Inputs) != nil:
		return c, errors.New("the descriptions of the server's inputs cannot be read: open the form again")
	}
	return c, nil
}
