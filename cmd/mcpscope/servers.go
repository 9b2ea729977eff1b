package main

import (
	"strings"

	"mcpscope/internal/config"
	"mcpscope/internal/config/serverlist"
)

func (a *app) servers() (*serverlist.List, error) {
	settings, err := a.settings(nil)
	if err != nil {
		return nil, err
	}
	return a.serversIn(settings)
}

// serversIn reads the server list once, and prints its warnings.
func (a *app) serversIn(settings *config.Config) (*serverlist.List, error) {
	if a.serverCache == nil {
		list, err := settings.Servers()
		if err != nil {
			return nil, err
		}
		a.warn(list.Warnings)
		a.serverCache = list
	}
	return a.serverCache, nil
}

// hasServer is false if the list cannot be read.
func hasServer(read func() (*serverlist.List, error), name string) bool {
	list, err := read()
	if err == nil {
		_, err = list.Get(name)
	}
	return err == nil
}

// takeServer makes a command's first argument the target, unless a flag names one.
func (f *targetFlags) takeServer(args []string) (rest []string) {
	if f.given() || len(args) == 0 {
		return args
	}
	if strings.Contains(args[0], "://") {
		f.url = args[0]
	} else {
		f.server = args[0]
	}
	return args[1:]
}
