// Package drive runs the real console, and uses it in Chromium or Firefox as a person would.
package drive

import (
	"net/http"
	"net/http/cookiejar"
	"os"
	"testing"

	"mcpscope/internal/e2e/peer"
)

// Token is the access token of every Console.
const Token = "a-token-for-tests-only"

// Console is a running "mcpscope serve".
type Console struct {
	*peer.Server
	URL     string // with no slash at the end
	DataDir string

	t       testing.TB
	address string
	args    []string
}

// StartConsole starts a console with a data folder of its own. args are further flags.
func StartConsole(t testing.TB, args ...string) *Console {
	t.Helper()
	c := &Console{t: t, address: peer.FreeAddress(t), DataDir: t.TempDir(), args: args}
	c.URL = "http://" + c.address
	c.Start()
	return c
}

// Attach returns a console that the test has started in its own way, with Token.
func Attach(t testing.TB, server *peer.Server, address string) *Console {
	return &Console{Server: server, URL: "http://" + address, t: t, address: address}
}

// Start starts the console again, after Kill.
func (c *Console) Start() {
	c.t.Helper()
	command := []string{peer.Binary(c.t, "mcpscope"), "serve", "--no-open", "--listen", c.address, "--token", Token, "--data-dir", c.DataDir}
	home := c.t.TempDir()
	server := peer.Serve(c.t, c.address, append(command, c.args...), "HOME="+home, "XDG_CONFIG_HOME="+home)
	c.Server = server
	// A gentle end takes the console's own processes with it.
	c.t.Cleanup(func() {
		if server.Cmd.Process.Signal(os.Interrupt) == nil {
			<-server.Exited
		}
	})
}

// Client returns an HTTP client with a session of its own.
func (c *Console) Client() *http.Client {
	c.t.Helper()
	jar, _ := cookiejar.New(nil)
	client := &http.Client{Jar: jar}
	resp, err := client.Get(c.URL + "/?token=" + Token)
	if err != nil {
		c.t.Fatal(err)
	}
	resp.Body.Close()
	return client
}
