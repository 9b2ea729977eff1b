package peer

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Nginx starts nginx with one server that has these directives, and returns its URL without a path. upstreams
// are blocks that stand beside the server.
func Nginx(t testing.TB, directives string, upstreams ...string) string {
	t.Helper()
	address := FreeAddress(t)
	blocks := fmt.Sprintf("server { listen %s; %s }", address, directives)
	for _, block := range upstreams {
		blocks += "\n" + block
	}
	NginxIn(t, t.TempDir(), address, blocks)
	return "http://" + address
}

// NginxIn starts nginx in a folder with the content of its http block, and waits until it listens on address.
func NginxIn(t testing.TB, dir, address, blocks string) {
	t.Helper()
	config := filepath.Join(dir, "nginx.conf")
	text := `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
		http {
			access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
			` + blocks + "\n}"
	if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	Serve(t, address, []string{Program(t, "nginx"), "-p", dir, "-e", "stderr", "-c", config})
}
