package tap

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/connect"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript/redact"
)

// DefaultAddress is where an HTTP tap listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:9110"

// Setup is what puts a tap between a client and a server.
type Setup struct {
	Command string // to run in a shell; "" for a server that the client starts
	Entry   string // for the client's config
}

// SetupFor takes a server's URL or command line. The data folder is always named, since a client
// starts its servers with few of the user's variables.
func SetupFor(server, program, dataDir string) (Setup, error) {
	t, err := target.Parse(server)
	if err != nil {
		return Setup{}, err
	}
	words := []string{program, "tap", "--data-dir", dataDir}
	if t.URL == "" {
		name := nameOf(t.Command)
		t.Command = slices.Concat(words, []string{"--"}, t.Command)
		return Setup{Entry: connect.Profile{Target: t}.ConfigEntry(name)}, nil
	}
	u, err := url.Parse(t.URL)
	if err != nil {
		return Setup{}, err
	}
	command := target.Join(append(words, "--url", redact.URL(t.URL), "--listen", DefaultAddress))
	t.URL = "http://" + DefaultAddress + u.EscapedPath()
	return Setup{Command: command, Entry: connect.Profile{Target: t}.ConfigEntry(u.Hostname())}, nil
}

// nameOf guesses a server's name: its first argument that is no flag, as with npx and node.
func nameOf(command []string) string {
	word := command[0]
	i := slices.IndexFunc(command[1:], func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	if i >= 0 {
		word = command[i+1]
	}
	return strings.TrimSuffix(filepath.Base(word), filepath.Ext(word))
}
