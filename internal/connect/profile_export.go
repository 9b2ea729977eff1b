package connect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellscript"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// Masked returns the profile as it is stored.
func (p Profile) Masked() Profile {
	m, _ := DecodeProfile(p.Encode())
	return m
}

// exported is Masked, with a demo standing as the command that runs it.
func (p Profile) exported() Profile {
	m := p.Masked()
	if p.Demo != "" {
		m.Target = target.Target{Command: []string{"mcpscope", "demo"}}
	}
	return m
}

// ConfigEntry returns a typed target as an entry for a client's server list, with a ${VARIABLE} in
// place of each secret.
func (p Profile) ConfigEntry(name string) string {
	t := p.exported().Target
	t.Name = cmp.Or(strings.ToLower(strings.Trim(variable(name), "_")), "server")
	// An export doubles each $, so the placeholders go in afterwards.
	const open, shut = "\u27e6", "\u27e7"
	place := func(text, name string) string {
		return strings.ReplaceAll(text, redact.Masked, open+variable(name)+shut)
	}
	t.URL = place(t.URL, "URL_SECRET")
	for i, word := range t.Command {
		t.Command[i] = place(word, "SECRET")
	}
	for header, values := range t.Header {
		t.Header[header] = []string{place(values[0], headerVariable(header))}
	}
	for key, value := range t.Env {
		t.Env[key] = place(value, key)
	}
	return strings.NewReplacer(open, "${", shut, "}").Replace(string(serverlist.Export(serverlist.FromTarget(t))))
}

// CallCommand returns the shell line that calls a tool over this connection, with a variable in
// place of each secret.
func (p Profile) CallCommand(tool string, arguments rawjson.Value) string {
	return p.ToolCommand("call", tool, arguments)
}

// ToolCommand is CallCommand for any command that takes --tool and --args.
func (p Profile) ToolCommand(command, tool string, arguments rawjson.Value) string {
	last := []string{"--tool " + shellscript.Quote(tool)}
	if arguments.Len() > 0 {
		last = append(last, "--args "+shellscript.Quote(arguments.Compact().String()))
	}
	return p.Command(command, last...)
}

// Command returns the shell line that runs a command of mcpscope against the profile's server. The words after the
// server's flags must be quoted.
func (p Profile) Command(command string, last ...string) string {
	var variables shellscript.Variables
	dir, flags := p.CommandFlags(&variables)
	words := append([]string{"mcpscope " + command}, flags...)
	for _, name := range p.SecretNames {
		words = append(words, "--secret "+shellscript.Quote(name))
	}
	if len(p.SecretValues) > 0 {
		words = append(words, "--secret "+shellscript.Word(variables.Fill(redact.Masked, redact.Masked, "MARKED_SECRET", "the marks")...))
	}
	words = append(words, last...)
	if dir != "" {
		words = slices.Insert(words, 0, "cd "+shellscript.Quote(dir)+" &&")
	}
	return strings.Join(words, " ")
}

// CommandFlags returns the flags with which a command reaches the profile's server, each with its value and quoted
// for a shell, and the folder to run it in, or "". Each secret becomes one of variables.
func (p Profile) CommandFlags(variables *shellscript.Variables) (dir string, flags []string) {
	m := p.exported()
	add := func(flag, value, variable, place string) {
		if value != "" {
			flags = append(flags, flag+" "+shellscript.Word(variables.Fill(value, redact.Masked, variable, place)...))
		}
	}
	t := m.Target
	add("--server", t.Name, "", "the server's name")
	add("--url", t.URL, "", "the URL")
	add("--command", target.Join(t.Command), "", "the command line")
	for _, name := range slices.Sorted(maps.Keys(t.Header)) {
		for _, value := range t.Header[name] {
			add("-H", name+": "+value, headerVariable(name), "the header "+name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		add("-e", name+"="+t.Env[name], name, "the variable "+name)
	}
	if t.Transport == target.SSE {
		flags = append(flags, "--transport "+target.SSE)
	}
	add("--protocol", m.Revision, "", "the revision")
	if m.NoRetry {
		flags = append(flags, "--no-retry")
	}
	if tls := m.TLSFlags("--insecure", "--ca-cert", "--client-cert", "--client-key", shellscript.Quote); len(tls) > 0 {
		flags = append(flags, strings.Join(tls, " "))
	}
	return t.Dir, flags
}

// Standalone returns the profile of a configured server as if its entry had been typed, for someone who does not have
// the list. It is masked, and so is each value that the entry itself does not hold, since that is kept out of it on
// purpose. The profile stays as it is if the user may not see the entry, or that cannot be read.
func (p Policy) Standalone(profile Profile) (Profile, *redact.Secrets) {
	resolved, t := profile, profile.Target
	if p.Restricts(profile) || t.Name != "" && t.URL == "" && len(t.Command) == 0 && p.UseServer(&resolved, t.Name, nil) != nil {
		return p.WithSecrets(profile).Masked(), p.Secrets(profile)
	}
	resolved.Target.Name, resolved.ServerFile = "", ""
	resolved.Hidden = slices.Concat(resolved.Hidden, slices.DeleteFunc(slices.Collect(maps.Values(resolved.placeholders)), isPath))
	masked := p.WithSecrets(resolved).Masked()
	for _, name := range resolved.fileVariables {
		masked.Target.Env[name] = redact.Masked
	}
	return masked, p.Secrets(resolved)
}

// TLSFlags returns the words that give another program the profile's TLS choices, under that
// program's names for them. Certificates that were pasted, not named, are left out.
func (p Profile) TLSFlags(insecure, ca, cert, key string, quote func(string) string) []string {
	var words []string
	if p.Insecure {
		words = append(words, insecure)
	}
	for _, pair := range [][2]string{{ca, p.CACert}, {cert, p.ClientCert}, {key, p.ClientKey}} {
		if file := pair[1]; file != "" && file != redact.Masked && !strings.Contains(file, "\n") {
			words = append(words, pair[0], quote(file))
		}
	}
	return words
}

func headerVariable(header string) string {
	if strings.EqualFold(header, "Authorization") {
		return "MCP_TOKEN"
	}
	return header
}

func variable(name string) string {
	return strings.Map(func(r rune) rune {
		if r < '0' || r > '9' && r < 'A' || r > 'Z' {
			return '_'
		}
		return r
	}, strings.ToUpper(name))
}
