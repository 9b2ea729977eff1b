package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor"
	"mcpscope/internal/check/doctor/setup"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/finding"
)

// namesConfig reports whether the doctor's argument is a client's config file.
func namesConfig(word string) bool {
	_, err := os.Stat(word)
	return err == nil && slices.Contains([]string{".json", ".jsonc", ".toml"}, strings.ToLower(filepath.Ext(word)))
}

// doctorConfig reads config files, and starts nothing.
func (a *app) doctorConfig(f *doctorFlags) error {
	named, err := f.clients.selection()
	if err != nil {
		return err
	}
	settings, err := a.settings(nil)
	if err != nil {
		return err
	}
	report, err := doctor.ReadConfig(settings.NamedServerList(), named)
	if err != nil {
		return flagged("--mcp-config", err)
	}
	return a.report(&f.report, report)
}

// findEntry looks for a server in our own lists, and then in the installed clients' files. A named client's files come
// first. It returns a report if the entry or its file cannot be used, since that is the root cause.
func (a *app) findEntry(name string, named clients.Selection) (*finding.Report, error) {
	settings, err := a.settings(nil)
	if err != nil {
		return nil, err
	}
	path := settings.NamedServerList()
	list, err := settings.Servers()
	if path == "" && (err != nil || !slices.Contains(list.AllNames(), name) || !named.Empty()) {
		theirs, inProject, choiceErr := setup.FileOf(name, named)
		if choiceErr != nil {
			return nil, choiceErr
		}
		path = theirs
		switch {
		case inProject:
			list, err = settings.ServersWith(path)
		case path != "":
			list, err = serverlist.Read(path)
		}
	}
	if err != nil && path != "" {
		return doctor.ReadConfig(path, named)
	}
	if err != nil {
		return nil, err
	}
	a.serverCache = list
	a.warn(list.Warnings)
	server, found := list.Find(name)
	if !found || server.Problem != nil {
		return nil, nil //nolint:nilerr // connecting reports the conflict
	}
	_, err = server.Resolve(func(input serverlist.Input) (string, error) {
		if input.Variable && a.keyboard() == nil {
			return "", nil // it stays unset
		}
		return "https://input", nil
	})
	if err != nil {
		return doctor.Unusable(server, err, named), nil
	}
	return nil, nil
}
