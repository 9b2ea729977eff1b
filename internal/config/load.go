package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/system/folders"
	"mcpscope/internal/text/shellwords"
	"mcpscope/internal/text/textfile"
)

// Options are what the command line says about the settings.
type Options struct {
	File       string            // --config: settings, or a server list
	ServerList string            // --mcp-config
	Flags      map[string]string // the flags that were given, by key: {"listen": ":80"}; "" sets nothing
}

// Config is the settings with their sources. It does not change: Save returns a new one.
type Config struct {
	Settings
	Warnings []string // for stderr

	options    Options
	serverList string
	layers     []*layer // by rising rank
}

// Load reads the settings from flags, variables and files. It creates nothing, and leaves the
// server list to Servers. A wrong setting is an *Error.
func Load(options Options) (*Config, error) { return loadWith(options, (*Config).savedText) }

// loadWith takes the text of config.local.yaml from savedText.
func loadWith(options Options, savedText func(*Config) ([]byte, error)) (*Config, error) {
	c := &Config{options: options, serverList: cmp.Or(options.ServerList, os.Getenv("MCPSCOPE_MCP_CONFIG"))}
	if err := c.readFlagsAndVariables(); err != nil {
		return nil, err
	}
	if err := c.readFile(cmp.Or(options.File, os.Getenv("MCPSCOPE_CONFIG"))); err != nil {
		return nil, err
	}
	// The saved file is in the data folder, which the other sources choose.
	c.applyLayers()
	if c.DataDir != "" {
		text, err := savedText(c)
		if err != nil {
			return nil, err
		}
		if err := c.addFile(newLayer(FromSavedFile, c.SavedFile()), text); err != nil {
			return nil, err
		}
		c.applyLayers()
	}
	for _, l := range c.layers {
		c.Warnings = append(c.Warnings, l.warnings...)
	}
	c.warnOfMissingServerURL()
	if c.ClientKey != "" && c.ClientCert == "" {
		return nil, &Error{c.Origin("client_key"), "client_key", errors.New("it needs client_cert")}
	}
	return c, nil
}

func (c *Config) readFlagsAndVariables() error {
	variables, flags := newLayer(FromVariable, ""), newLayer(FromFlag, "")
	c.layers = []*layer{variables, flags}
	for _, name := range slices.Sorted(maps.Keys(c.options.Flags)) {
		k, ok := findKey(name)
		if !ok {
			return fmt.Errorf("there is no setting %q", name)
		}
		flag := strings.NewReplacer("protocol_version", "protocol", "server_url", "url", "verify_tls", "insecure", "_", "-").Replace(name)
		if err := flags.assign(k, c.options.Flags[name], Origin{Rank: FromFlag, Name: "--" + flag}); err != nil {
			return err
		}
	}
	for _, k := range keys() {
		if err := variables.assign(k, os.Getenv(k.variable()), Origin{Rank: FromVariable, Name: k.variable()}); err != nil {
			return err
		}
	}
	return nil
}

// readFile adds the named settings file. If none is named, or it is a server list, it searches for one.
func (c *Config) readFile(named string) error {
	if named != "" {
		path, err := parsePath(named)
		if err != nil {
			return err
		}
		text, _, err := textfile.Read(path)
		if err != nil {
			return fmt.Errorf("cannot read the configuration: %w", err)
		}
		if !serverlist.Recognize(path, text, func(key string) bool { return slices.Contains(keyNames(), key) }) {
			return c.addFile(newLayer(FromNamedFile, path), text)
		}
		c.serverList = cmp.Or(c.options.ServerList, path)
	}
	local, _ := filepath.Abs("mcpscope.yaml")
	for _, path := range []string{local, folders.SettingsFile()} {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, _, err := textfile.Read(path)
		if err != nil {
			return err
		}
		l := newLayer(FromFoundFile, path)
		l.local = path == local
		return c.addFile(l, text)
	}
	return nil
}

func (c *Config) addFile(l *layer, text []byte) error {
	c.layers = append(c.layers, l)
	slices.SortFunc(c.layers, func(a, b *layer) int { return cmp.Compare(a.origin.Rank, b.origin.Rank) })
	return l.read(text)
}

func (c *Config) savedText() ([]byte, error) {
	text, _, err := textfile.Read(c.SavedFile())
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return text, err
}

func (c *Config) applyLayers() {
	c.Settings = Default()
	for _, k := range keys() {
		if l := c.source(k.name); l != nil {
			_ = k.set(&c.Settings, l.values[k.name].text) // assign has checked it
		}
	}
}

// source returns the highest layer that sets a key, or nil.
func (c *Config) source(name string) *layer {
	for _, l := range slices.Backward(c.layers) {
		if _, ok := l.values[name]; ok {
			return l
		}
	}
	return nil
}

func (c *Config) Origin(key string) Origin {
	if l := c.source(key); l != nil {
		return l.values[key].origin
	}
	return Origin{}
}

// Servers reads the server list and merges it with the servers in the settings and the saved ones. It reads the files
// anew each time, and starts nothing.
func (c *Config) Servers() (*serverlist.List, error) { return c.ServersWith("") }

// ServersWith is Servers with a client's file in the current project as the list.
func (c *Config) ServersWith(project string) (*serverlist.List, error) {
	return c.loadServers(serverlist.Sources{Project: project, Saved: c.SavedServers()})
}

// ListedServers is Servers without those that were saved in the console.
func (c *Config) ListedServers() (*serverlist.List, error) {
	return c.loadServers(serverlist.Sources{})
}

// SavedServers returns the file of the servers that were saved in the console.
func (s Settings) SavedServers() serverlist.SavedFile {
	if s.DataDir == "" {
		return ""
	}
	return serverlist.SavedFile(filepath.Join(s.DataDir, serverlist.SavedFileName))
}

func (c *Config) loadServers(from serverlist.Sources) (*serverlist.List, error) {
	from.File = c.NamedServerList()
	for _, l := range slices.Backward(c.layers) {
		for _, s := range l.servers {
			if !slices.ContainsFunc(from.Settings, func(o serverlist.Server) bool { return o.Name == s.Name }) {
				from.Settings = append(from.Settings, s)
			}
		}
		from.SettingsChosen = from.SettingsChosen || l.origin.Rank == FromNamedFile
		if l.local {
			// The user's own file is not used, so its errors are ignored. Its server names are checked for conflicts.
			own := newLayer(FromFoundFile, folders.SettingsFile())
			if text, _, err := textfile.Read(folders.SettingsFile()); err == nil {
				_ = own.read(text)
			}
			from.Own = own.servers
		}
	}
	return serverlist.Load(from)
}

// NamedServerList returns the server list that a flag or a variable names, or "".
func (c *Config) NamedServerList() string { return shellwords.ExpandHome(c.serverList) }
