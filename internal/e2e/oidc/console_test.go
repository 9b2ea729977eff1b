//go:build e2e

package oidc

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

// page is where a request led.
type page struct {
	status int
	url    *url.URL
	header http.Header
	text   string
}

// user is a browser without script.
type user struct {
	*testing.T
	client *http.Client
}

func (u user) read(resp *http.Response, err error) page {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return page{resp.StatusCode, resp.Request.URL, resp.Header, string(text)}
}

func (u user) get(address string) page { return u.read(u.client.Get(address)) }

func (u user) post(address string, fields ...string) page {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return u.read(u.client.PostForm(address, form))
}

func (u user) sees(p page, texts ...string) {
	u.Helper()
	for _, text := range texts {
		if !strings.Contains(p.text, text) {
			u.Fatalf("%s (%d) lacks %q:\n%s", p.url, p.status, text, p.text)
		}
	}
}

// callback starts a sign-in on an Auth page, and returns the URL that the authorization server sends the browser to.
func (u user) callback(auth string, fields ...string) string {
	u.Helper()
	leave := u.post(auth+"/sign-in", fields...)
	req, err := http.NewRequest(http.MethodGet, strings.TrimPrefix(leave.header.Get("Refresh"), "0; url="), nil)
	if err != nil {
		u.Fatal(err)
	}
	return u.read(http.DefaultTransport.RoundTrip(req)).header.Get("Location")
}

func protectedDemo(t *testing.T, code string) string {
	handler, err := demoauth.Handler(demoauth.Options{Break: code})
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL + "/mcp"
}

func TestCallbackWorksOnceAndOnlyForTheBrowserThatBegan(t *testing.T) {
	server := protectedDemo(t, "")
	console := drive.StartConsole(t)
	first, second := user{t, console.Client()}, user{t, console.Client()}
	auth := first.post(console.URL+"/connect", "target", server).url.String()

	// The cookie is for 127.0.0.1, and the callback comes to localhost.
	callback := first.callback(auth, "redirect", strings.Replace(console.URL, "127.0.0.1", "localhost", 1))
	if p := first.get(strings.Replace(callback, "state=", "state=x", 1)); p.status != http.StatusBadRequest {
		t.Errorf("a wrong state got %d", p.status)
	}
	otherBrowser := second.get(callback)
	second.sees(otherBrowser, "callback was refused")
	first.sees(first.get(otherBrowser.url.String()), "You are signed in", "token-ok")
	for _, again := range []string{callback, otherBrowser.url.String()} {
		if p := first.get(again); p.status != http.StatusBadRequest {
			t.Errorf("%s got %d the second time", p.url.Path, p.status)
		}
	}
	second.sees(second.post(console.URL+"/connect", "target", server), "Ready to sign in")
	first.sees(first.post(auth+"/refresh"), "The token is new")
	first.sees(first.post(auth+"/diagnose"), "Nothing has changed")
}

func TestTokensFollowTheirSession(t *testing.T) {
	server := protectedDemo(t, "")
	console := drive.StartConsole(t)
	earlier := func(u user, action string) string {
		return console.URL + regexp.MustCompile(`/sessions/\w+/`+action).FindString(u.get(console.URL+"/sessions").text)
	}
	first := user{t, console.Client()}
	auth := first.post(console.URL+"/connect", "target", server).url.String()
	first.get(first.callback(auth))

	console.Kill()
	console.Start()
	second := user{t, console.Client()}
	second.post(earlier(second, "take"))
	second.sees(second.get(auth), "token-ok", "Reconnect")

	third := user{t, console.Client()}
	third.post(earlier(third, "delete"))
	if left, _ := filepath.Glob(filepath.Join(console.DataDir, "tokens", "*")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestChoicesInTheFormAreUsedAndSecretsNotShown(t *testing.T) {
	server := protectedDemo(t, "")
	console := drive.StartConsole(t)
	u := user{t, console.Client()}
	auth := u.post(console.URL+"/connect", "target", server).url.String()
	u.sees(u.post(auth+"/sign-in", "client_id", "typed-id", "params", "no equals sign"), "NAME=VALUE", "typed-id")
	u.sees(u.post(auth+"/sign-in", "machine", "true", "client_id", demoauth.MachineClient, "client_secret", "mistyped"), `data-cause="client-secret-refused"`)
	u.post(auth+"/sign-in", "machine", "true", "client_id", demoauth.MachineClient, "client_secret", demoauth.MachineSecret)
	p := u.post(auth+"/sign-in", "machine", "true", "client_id", demoauth.MachineClient, "scope", "read write")
	u.sees(p, "token-ok", "client credentials; scope read write")
	if strings.Contains(p.text+u.get(console.URL+"/transcript.har").text, demoauth.MachineSecret) {
		t.Error("the secret is shown")
	}
}

func TestSharedConsoleKeepsTheOperatorsTokenAndServersToItself(t *testing.T) {
	server := protectedDemo(t, "")
	settings := filepath.Join(t.TempDir(), "settings.yaml")
	if err := os.WriteFile(settings, []byte("public_url: http://console.test\nserver_url: "+server+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	console := drive.StartConsole(t, "--config", settings)
	if output, err := exec.Command(peer.Binary(t, "mcpscope"), "login", server, "--data-dir", console.DataDir, "--config", settings,
		"--client-credentials", "--client-id", demoauth.MachineClient, "--client-secret", demoauth.MachineSecret).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	u := user{t, console.Client()}
	p := u.post(console.URL+"/connect", "target", server)
	u.sees(p, "Ready to sign in")
	u.sees(u.post(p.url.String()+"/sign-in", "registration", protectedDemo(t, "")), "cannot be set by hand")

	// The tour works although a visitor's browser could not reach the demo.
	tour := u.post(console.URL+"/connect", "demo", "oauth").url.String()
	u.sees(u.post(tour+"/sign-in"), "token-ok")

	anyone := user{t, http.DefaultClient}
	anyone.sees(anyone.get(console.URL+"/oauth/client.json"), `"client_id":"http://console.test/oauth/client.json"`, `["http://console.test/oauth/callback"]`, `"web"`)
}
