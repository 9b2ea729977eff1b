package repl

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/system/atomicfile"
	"mcpscope/internal/target"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/wire/rawjson"
)

func (s *shell) exportName() string { return cmp.Or(s.name, s.profile.Target.Name, "mcp-server") }

// entry returns the latest server as an entry of a list. A configured one keeps its placeholders.
func (s *shell) entry() (serverlist.Server, error) {
	if s.lastingName() != "" {
		return serverlist.Server{}, errors.New("a lasting connection is not exported, since that would show its secrets")
	}
	if s.destination == nil {
		return serverlist.Server{}, errors.New("there is nothing to export: connect to a server first")
	}
	t := s.withChoices(s.profile).Target
	if s.client != nil && t.URL != "" {
		t.Transport = string(s.client.Info().Transport)
	}
	entry := serverlist.FromTarget(t)
	if s.destination.Server != "" {
		list, err := s.Servers()
		if err != nil {
			return entry, err
		}
		entry, err = list.Get(s.destination.Server)
		if err != nil {
			return entry, err
		}
		env := map[string]string{}
		maps.Copy(env, entry.Env)
		maps.Copy(env, serverlist.FromTarget(target.Target{Env: s.env}).Env)
		entry.Env = env
	}
	entry.Name = s.exportName()
	return entry, nil
}

func (s *shell) export(_ context.Context, path string) error {
	entry, err := s.entry()
	if err != nil {
		return err
	}
	text, warnings := serverlist.ExportAs(serverlist.ByBoth, entry)
	for _, warning := range warnings {
		s.Status.Warn("%s", warning)
	}
	if path == "" && s.JSON {
		return s.Out.JSON(rawjson.Value(text).Compact())
	}
	if path == "" {
		return s.Out.Text(text)
	}
	path = s.Path(shellwords.ExpandHome(unquote(path)))
	info, err := os.Stat(path)
	if err == nil && info.Size() > 0 {
		err = merge(path, text)
	} else {
		err = atomicfile.Write(path, text, 0o600)
	}
	if err != nil {
		return err
	}
	return s.say("Saved %s to %s", entry.Name, path)
}

// merge adds a list to a file, whose other servers stay.
func merge(path string, list []byte) error {
	folder, err := os.MkdirTemp("", "mcpscope-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	from := filepath.Join(folder, "export.json")
	if err := os.WriteFile(from, list, 0o600); err != nil {
		return err
	}
	_, err = serverlist.Import(from, serverlist.ImportOptions{To: path, Overwrite: true})
	return err
}
