// Package peer finds and starts the real programs that tests run against: other people's servers and
// clients, and our own binaries. Only tests import it.
package peer

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

func tools(elem ...string) string {
	return filepath.Join(append([]string{Root(), "bin", "tools"}, elem...)...)
}

// missing fails in CI, and skips elsewhere.
func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed", what)
	}
	t.Skipf("%s is not installed; see docs/contributing.md", what)
}

// Program returns the path of the first of the names that "make tools" installed or that is on the PATH.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		for _, candidate := range []string{tools("conda", "bin", name), name, filepath.Join("/usr/sbin", name)} {
			if path, err := exec.LookPath(candidate); err == nil {
				return path
			}
		}
	}
	missing(t, names[0])
	return ""
}

// Modules returns the node_modules folder with the pinned npm packages.
func Modules(t testing.TB) string {
	t.Helper()
	dir := tools("npm", "node_modules")
	if _, err := os.Stat(dir); err != nil {
		missing(t, "the set of npm packages")
	}
	return dir
}

// NPM returns the command line of a pinned npm package's program, such as "mcp-server-everything".
func NPM(t testing.TB, program string, args ...string) []string {
	t.Helper()
	return append([]string{Program(t, "node"), filepath.Join(Modules(t), ".bin", program)}, args...)
}

var builds sync.Map // name → func() (string, error)

func built(t testing.TB, name string, build func() (string, error)) string {
	t.Helper()
	once, _ := builds.LoadOrStore(name, sync.OnceValues(build))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("building %s: %v", name, err)
	}
	return path
}

func goCommand(args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = Root(), &stderr
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0") // as in a release
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, stderr.Bytes())
	}
	return strings.TrimSpace(string(out)), nil
}

// GoEverything returns the path of the Go SDK's conformance server. It serves stdio, or with
// "-http ADDR" HTTP, where "-stateless=false" gives sessions.
func GoEverything(t testing.TB) string {
	t.Helper()
	return built(t, "everything-server", func() (string, error) { return goCommand("tool", "-n", "everything-server") })
}

// Binary builds one of our commands, "mcpscope" or "cli-catalog-mcp", and returns its path. If
// E2E_BINARIES names a folder, the one in it is used as it is.
func Binary(t testing.TB, name string) string {
	t.Helper()
	if dir := os.Getenv("E2E_BINARIES"); dir != "" {
		return filepath.Join(dir, name)
	}
	return built(t, name, func() (string, error) {
		path := filepath.Join(Root(), "bin", "test", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		// Packages are tested side by side, and none may run a file that another is still writing.
		lock := flock.New(path + ".lock")
		if err := lock.Lock(); err != nil {
			return "", err
		}
		defer lock.Close()
		_, err := goCommand("build", "-o", path, "./cmd/"+name)
		return path, err
	})
}

// FreeAddress returns a loopback address on which nothing listens. Its port is below those that the system
// hands out, so no other test's server gets it while a slow program starts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for range 100 {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", 12000+rand.IntN(20000)))
		if err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("no free port was found")
	return ""
}

// Output collects what a process writes. It is safe for concurrent use.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type Server struct {
	Cmd    *exec.Cmd
	Output *Output // stdout and stderr
	Exited chan struct{}
}

// Serve starts a command, waits until it listens on address, and kills it when the test ends.
func Serve(t testing.TB, address string, command []string, env ...string) *Server {
	t.Helper()
	s := &Server{Cmd: exec.Command(command[0], command[1:]...), Output: &Output{}, Exited: make(chan struct{})}
	s.Cmd.Env, s.Cmd.Dir, s.Cmd.WaitDelay = append(os.Environ(), env...), t.TempDir(), time.Second
	s.Cmd.Stdout, s.Cmd.Stderr = s.Output, s.Output
	if err := s.Cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { defer close(s.Exited); _ = s.Cmd.Wait() }()
	t.Cleanup(s.Kill)
	for deadline := time.After(time.Minute); ; {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			return s
		}
		select {
		case <-s.Exited:
			t.Fatalf("%s exited:\n%s", command[0], s.Output)
		case <-deadline:
			t.Fatalf("%s does not listen on %s:\n%s", command[0], address, s.Output)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Kill ends the process as kill -9 does, and waits for it.
func (s *Server) Kill() {
	_ = s.Cmd.Process.Kill()
	<-s.Exited
}

// GoEverythingHTTP starts the Go SDK's conformance server and returns its URL.
func GoEverythingHTTP(t testing.TB, stateless bool) string {
	t.Helper()
	address := FreeAddress(t)
	Serve(t, address, []string{GoEverything(t), "-http", address, fmt.Sprintf("-stateless=%t", stateless)})
	return "http://" + address + "/mcp"
}

// NPMEverythingHTTP starts npm's everything server with "streamableHttp" or "sse" and returns its URL.
func NPMEverythingHTTP(t testing.TB, transport string) string {
	t.Helper()
	address := FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	Serve(t, address, NPM(t, "mcp-server-everything", transport), "PORT="+port)
	if transport == "sse" {
		return "http://" + address + "/sse"
	}
	return "http://" + address + "/mcp"
}
