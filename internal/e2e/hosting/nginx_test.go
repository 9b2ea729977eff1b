//go:build e2e

// Package hosting_test runs the console as an operator would: behind a proxy, under load, and on a bad day.
package hosting_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
)

func write(t *testing.T, path, text string) string {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// startNginx serves the manual's own location block over TLS, with the console's address put in.
func startNginx(t *testing.T, listen, console string) {
	manual, err := os.ReadFile(filepath.Join(peer.Root(), "docs", "hosting.md"))
	if err != nil {
		t.Fatal(err)
	}
	location := regexp.MustCompile(`(?s)location /mcpscope/ \{.*?\}`).Find(manual)
	dir := t.TempDir()
	if out, err := exec.Command(peer.Program(t, "openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost",
		"-keyout", dir+"/key.pem", "-out", dir+"/cert.pem").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	peer.NginxIn(t, dir, listen, fmt.Sprintf("server { listen %s ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem; %s }",
		listen, strings.ReplaceAll(string(location), "127.0.0.1:9100", console)))
}

func TestSharedConsoleBehindNginx(t *testing.T) {
	const secret = "operators-s3cret"
	front, protected, binary := peer.FreeAddress(t), peer.FreeAddress(t), peer.Binary(t, "mcpscope")
	_, port, _ := net.SplitHostPort(front)
	public := "https://localhost:" + port + "/mcpscope"
	peer.Serve(t, protected, []string{binary, "demo", "--listen", protected, "--oauth"})
	settings := write(t, t.TempDir()+"/settings.yaml", fmt.Sprintf(`
public_url: %s
log_level: debug
servers:
  lighthouse: {command: %q, args: [demo], env: {SOME_VALUE: %s}}
  protected: {url: "http://%s/mcp"}
`, public, binary, secret, protected))
	console := drive.StartConsole(t, "--config", settings)
	startNginx(t, front, strings.TrimPrefix(console.URL, "http://"))

	b := drive.NewBrowser(t, chromedp.IgnoreCertErrors)
	b.Base = public
	b.Open("/?token=" + drive.Token)
	b.Follow(`button[aria-label="Connect to lighthouse"]`, "")
	c := b.Connection()
	_, pid, _ := strings.Cut(b.Text("#handshake dd:nth-of-type(2)"), "process ")
	b.Open(c + "/tools?name=polish_lens")
	b.Fill(drive.Field("seconds"), "600")
	b.Fill(drive.Field("panes"), "1000")
	b.Follow("#send", "")
	seen := b.Text("#progress")
	b.Until(`document.querySelector("#progress").textContent !== ` + drive.Quote(seen))

	b.Open("/")
	b.Follow(`button[aria-label="Connect to protected"]`, "")
	b.Click("#sign-in button", "Sign in")
	b.Click("button", "Allow")
	b.See(".chip[aria-current] .dot.good")
	b.Open(b.Connection() + "/tools?name=weather_report")
	b.See(".item", "weather_report")
	if exported := b.Fetch("/transcript.har"); strings.Contains(exported, secret) || !strings.Contains(exported, "Bearer ***") {
		t.Error("the export shows the operator's variable, or no signed-in request")
	}

	// A call is still running, and a tab has its stream open.
	if err := console.Cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	<-console.Exited
	if exec.Command("kill", "-0", pid).Run() == nil || pid == "" || !console.Cmd.ProcessState.Success() {
		t.Errorf("after SIGTERM: %v, and the server's process is %q", console.Cmd.ProcessState, pid)
	}
	log := console.Output.String()
	if !strings.Contains(log, "level=DEBUG msg=request method=GET") || regexp.MustCompile(drive.Token+"|"+secret+"|code=|Bearer").MatchString(log) {
		t.Errorf("the log is not structured, or holds a secret:\n%s", log)
	}
}
