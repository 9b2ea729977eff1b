//go:build e2e && linux

package hosting_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/transcript/store"
)

// post sends a form, and returns the page that it leads to, once any call on it has ended.
func post(client *http.Client, address string, fields url.Values) (link, page string, err error) {
	for resp, err := client.PostForm(address, fields); ; resp, err = client.Get(link) {
		if err != nil {
			return "", "", err
		}
		body, err := io.ReadAll(resp.Body)
		resp.Body.Close()
		link = resp.Request.URL.String()
		if err != nil || !bytes.Contains(body, []byte("data-running")) {
			return link, string(body), err
		}
	}
}

func connectDemo(t *testing.T, console *drive.Console, client *http.Client) string {
	link, _, err := post(client, console.URL+"/connect", url.Values{"demo": {"plain"}})
	if err != nil {
		t.Fatal(err)
	}
	return link
}

// echo reports whether the call's result was shown, and returns its page.
func echo(client *http.Client, connection, message string) (bool, string) {
	_, page, _ := post(client, connection+"/tools/call", url.Values{"name": {"echo"}, "arguments": {`{"message":"` + message + `"}`}})
	return strings.Contains(page, `id="block-0"><code>`+message[:min(len(message), 100)]), page
}

func TestEveryResultThatWasShownSurvivesAKill(t *testing.T) {
	console := drive.StartConsole(t)
	client := console.Client()
	var shown []string
	for round := range 100 {
		connection := connectDemo(t, console, client)
		var calling sync.WaitGroup
		var mu sync.Mutex
		answered := make(chan struct{}, 1)
		for caller := range 2 {
			calling.Go(func() {
				for i := 0; ; i++ {
					message := fmt.Sprintf("%d-%d-%d.", round, caller, i)
					ok, _ := echo(client, connection, message)
					select {
					case answered <- struct{}{}:
					default:
					}
					if !ok {
						return
					}
					mu.Lock()
					shown = append(shown, message)
					mu.Unlock()
				}
			})
		}
		// The other caller is at any point of its call then.
		for range 1 + round%5 {
			<-answered
		}
		console.Kill()
		calling.Wait()
		console.Start()
	}
	resp, err := client.Get(console.URL + "/transcript.json?outcome=ok&method=tools/call")
	if err != nil {
		t.Fatal(err)
	}
	stored, _ := io.ReadAll(resp.Body)
	for _, message := range shown {
		if !bytes.Contains(stored, []byte(`\"text\":\"`+message)) {
			t.Fatalf("the result %q was shown, but is not stored", message)
		}
	}
	if len(shown) < 100 || strings.Contains(console.Output.String(), "WARN") {
		t.Errorf("%d results were shown:\n%s", len(shown), console.Output)
	}
}

func wantWorkingCallsAndAWarning(t *testing.T, console *drive.Console, cause string) {
	t.Helper()
	client := console.Client()
	if ok, page := echo(client, connectDemo(t, console, client), "hello"); !ok || !strings.Contains(page, "not being kept") || !strings.Contains(page, cause) {
		t.Errorf("the call worked: %t; the page should say %q\n%s", ok, cause, console.Output)
	}
}

func TestDamagedDatabaseIsLeftAsItIs(t *testing.T) {
	console := drive.StartConsole(t)
	console.Kill()
	files, _ := filepath.Glob(filepath.Join(console.DataDir, store.FileName+"-*"))
	for _, name := range files {
		os.Remove(name)
	}
	damaged := strings.Repeat("not a database\n", 1000)
	file := write(t, filepath.Join(console.DataDir, store.FileName), damaged)
	console.Start()
	wantWorkingCallsAndAWarning(t, console, "damaged")
	if now, _ := os.ReadFile(file); string(now) != damaged {
		t.Error("the file was changed")
	}
}

// onSmallDisk starts a console whose data folder is a memory disk that only it can see.
func onSmallDisk(t *testing.T, mountOptions string) *drive.Console {
	if exec.Command("unshare", "--map-root-user", "--mount", "true").Run() != nil && os.Getenv("CI") == "" {
		t.Skip("this needs a mount namespace")
	}
	address, dir := peer.FreeAddress(t), t.TempDir()
	server := peer.Serve(t, address, []string{"unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o "$1" none "$2" && shift 2 && exec "$@"`, "sh", mountOptions, dir,
		peer.Binary(t, "mcpscope"), "serve", "--no-open", "--listen", address, "--token", drive.Token, "--data-dir", dir})
	return drive.Attach(t, server, address)
}

func TestReadOnlyDataFolder(t *testing.T) {
	wantWorkingCallsAndAWarning(t, onSmallDisk(t, "ro"), "cannot be written")
}

func TestFullDisk(t *testing.T) {
	console := onSmallDisk(t, "size=2m")
	client := console.Client()
	connection := connectDemo(t, console, client)
	echo(client, connection, "before the disk was full")
	if ok, page := echo(client, connection, strings.Repeat("a", 3<<20)); !ok || !strings.Contains(page, "disk is full") {
		t.Errorf("the call worked: %t; the page should say that the disk is full\n%s", ok, console.Output)
	}
	resp, err := client.Get(console.URL + "/transcript.json")
	if err != nil {
		t.Fatal(err)
	}
	if stored, _ := io.ReadAll(resp.Body); !bytes.Contains(stored, []byte("before the disk was full")) {
		t.Error("an earlier entry is gone")
	}
	// The log is all that a shared console's operator has.
	if console.Kill(); !strings.Contains(console.Output.String(), "disk is full") {
		t.Errorf("the log does not name the cause:\n%s", console.Output)
	}
}

func TestShutdownEndsTheServersProcesses(t *testing.T) {
	console := drive.StartConsole(t)
	pidFile := filepath.Join(t.TempDir(), "pid")
	// The shell outlives its server, and ignores the gentle signal.
	script := write(t, filepath.Join(t.TempDir(), "server.sh"), fmt.Sprintf(`echo $$ >%s; trap "" TERM; %s demo; sleep 600`, pidFile, peer.Binary(t, "mcpscope")))
	if _, page, err := post(console.Client(), console.URL+"/connect", url.Values{"target": {"sh " + script}}); err != nil || strings.Contains(page, "failed") {
		t.Fatal(err, page)
	}
	_ = console.Cmd.Process.Signal(syscall.SIGTERM)
	<-console.Exited
	pid, _ := os.ReadFile(pidFile)
	if _, err := os.Stat("/proc/" + strings.TrimSpace(string(pid)) + "/status"); err == nil || len(pid) == 0 {
		t.Errorf("the process %s is still there", pid)
	}
}
