package setup

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
)

// syntax is a way to write a variable in a config.
type syntax int

const (
	braced   syntax = 1 << iota // ${NAME} and ${NAME:-default}
	bare                        // $NAME
	prefixed                    // ${env:NAME}
	editor                      // ${workspaceFolder}, ${userHome} and their kin
	input                       // ${input:ID}
	percent                     // %NAME%
)

// folder is where a client starts a server whose entry names no folder.
type folder int

const (
	projectFolder folder = iota
	rootFolder
	homeFolder
)

// client is how a client of package clients reads its config, and starts a process.
type client struct {
	name string
	clients.Evidence

	// files are read by it. A later one wins over an earlier one. ~ is the home folder, @ the user's config folder,
	// and any other path starts at the project. ignored are files in which people put servers in vain.
	files, ignored []string
	container      string // the member that has the entries
	comments       bool   // it allows comments
	trailingCommas bool

	types        []string // the values of "type" that it knows; nil if it does not read that
	urlKeys      []string // nil if its file is only for stdio
	urlNeedsType bool
	headerKey    string
	// It refuses its whole file for one of these keys in an entry with a URL, or with a command.
	notWithURL, notWithCommand []string
	substitutes                syntax
	example                    string // of a variable that it substitutes
	readsCwd                   bool
	expandsHome                bool // in the command and its arguments
	splits                     bool // it splits a command at its spaces
	directSpawn                bool // on Windows it does not find npx.cmd

	path      []string // takes the place of the shell's PATH, except on Windows
	variables []string // the only ones that it passes on, except on Windows; nil for all
	folder    folder
}

// sdkVariables are what the SDKs for TypeScript and Python pass on.
var sdkVariables = []string{"HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"}

var all = sync.OnceValue(func() []*client {
	documented := func(source string) clients.Evidence {
		return clients.Evidence{Basis: clients.Documented, Source: source}
	}
	source := func(source string) clients.Evidence { return clients.Evidence{Basis: clients.Source, Source: source} }
	return []*client{{
		name: "claude-desktop", Evidence: documented("https://modelcontextprotocol.io/docs/tools/debugging"),
		files: []string{"@/Claude/claude_desktop_config.json"}, container: "mcpServers",
		path:      []string{"/usr/local/bin", "/opt/homebrew/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"},
		variables: sdkVariables, folder: rootFolder,
	}, {
		name: "claude-code", Evidence: documented("https://code.claude.com/docs/en/mcp"),
		files:     []string{"~/.claude.json", ".mcp.json"},
		ignored:   []string{"~/.claude/settings.json", "~/.claude/mcp.json", "~/.claude/.mcp.json", ".claude/settings.json", ".claude/settings.local.json", ".claude/mcp.json", ".claude/.mcp.json"},
		container: "mcpServers", types: []string{"stdio", "http", "streamable-http", "sse", "ws"}, urlKeys: []string{"url"}, urlNeedsType: true, headerKey: "headers",
		substitutes: braced, example: "${NAME}", directSpawn: true,
	}, {
		name: "vscode", Evidence: documented("https://code.visualstudio.com/docs/copilot/reference/mcp-configuration"),
		files: []string{"@/Code/User/mcp.json", ".vscode/mcp.json"}, container: "servers", comments: true, trailingCommas: true,
		urlKeys: []string{"url"}, headerKey: "headers", substitutes: prefixed | editor | input, example: "${env:NAME}", readsCwd: true, expandsHome: true,
	}, {
		name: "cursor", Evidence: documented("https://cursor.com/docs/mcp"),
		files: []string{"~/.cursor/mcp.json", ".cursor/mcp.json"}, container: "mcpServers", comments: true, trailingCommas: true,
		urlKeys: []string{"url"}, headerKey: "headers", substitutes: prefixed | editor, example: "${env:NAME}", readsCwd: true, splits: true, folder: homeFolder,
	}, {
		name: "codex", Evidence: documented("https://developers.openai.com/codex/mcp"),
		files: []string{"~/.codex/config.toml", ".codex/config.toml"}, container: "mcp_servers", urlKeys: []string{"url"}, headerKey: "http_headers", readsCwd: true,
		notWithURL: []string{"bearer_token", "args", "env", "env_vars", "cwd"}, notWithCommand: []string{"url", "bearer_token", "bearer_token_env_var", "http_headers", "env_http_headers"},
		variables: append([]string{"LANG", "LC_ALL", "TMPDIR", "TZ"}, sdkVariables...),
	}, {
		name: "gemini-cli", Evidence: documented("https://geminicli.com/docs/tools/mcp-server/"),
		files: []string{"~/.gemini/settings.json", ".gemini/settings.json"}, container: "mcpServers", comments: true,
		types: []string{"stdio", "http", "sse"}, urlKeys: []string{"url", "httpUrl"}, headerKey: "headers", substitutes: braced | bare, example: "${NAME}", readsCwd: true,
	},
		{name: "typescript-sdk", Evidence: source("https://github.com/modelcontextprotocol/typescript-sdk"), variables: sdkVariables},
		{name: "typescript-sdk-v2", Evidence: source("https://github.com/modelcontextprotocol/typescript-sdk"), variables: sdkVariables},
		{name: "python-sdk", Evidence: source("https://github.com/modelcontextprotocol/python-sdk"), variables: sdkVariables},
	}
})

func (c *client) title() string {
	return clients.All()[slices.Index(clients.Names(), c.name)].Title
}

func (c *client) breaks() finding.Break {
	return finding.Break{Client: c.name, Stage: finding.Start, Basis: string(c.Basis), Source: c.Source}
}

// selected returns those of all that are named.
func selected(named clients.Selection) []*client {
	return slices.DeleteFunc(slices.Clone(all()), func(c *client) bool { return !named.Has(c.name) })
}

// inherited returns the variables that the client passes on from ours, with those that an entry asks for.
func (c *client) inherited(asked []string) []string {
	pairs := os.Environ()
	if runtime.GOOS == "windows" {
		return pairs
	}
	pairs = slices.DeleteFunc(pairs, func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return c.variables != nil && !slices.Contains(c.variables, name) && !slices.Contains(asked, name) || name == "PATH" && c.path != nil
	})
	if c.path != nil {
		pairs = append(pairs, "PATH="+strings.Join(c.path, ":"))
	}
	return pairs
}

// startFolder returns where the client starts a server. project is "" for our own folder.
func (c *client) startFolder(project string) string {
	home, _ := os.UserHomeDir()
	switch {
	case c.folder == rootFolder:
		return string(filepath.Separator)
	case c.folder == homeFolder && project == "":
		return home
	}
	return project
}

// describeLaunch says in what the client's start of a process differs from a shell's, or returns "".
func (c *client) describeLaunch() string {
	var parts []string
	if c.path != nil && runtime.GOOS != "windows" {
		parts = append(parts, "the PATH of a desktop application")
	}
	if c.variables != nil && runtime.GOOS != "windows" {
		parts = append(parts, "only the variables "+strings.Join(c.variables, ", "))
	}
	if c.folder != projectFolder {
		parts = append(parts, "the working folder "+c.startFolder(""))
	}
	return strings.Join(parts, "; ")
}
