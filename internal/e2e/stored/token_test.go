package stored

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

// oldOrigin is where the release signed in. Nothing is sent there.
const oldOrigin = "http://127.0.0.1:42561"

func tokenRecord(origin string) string { return "token " + origin + "/mcp" }

func tokenFile(origin string) string {
	sum := sha256.Sum256([]byte(tokenRecord(origin)))
	return fmt.Sprintf("data/tokens/command-line/%x.json", sum[:16])
}

// serveOldResource starts a server that admits only the stored token, and returns its origin.
//
// A token is bound to its server's URL, and the old port may be taken. So the record is decrypted, given the
// new origin, and encrypted again. That the old file decrypts here shows that this is the release's scheme.
func (f *folder) serveOldResource() string {
	f.Helper()
	key := sha256.Sum256([]byte(strings.TrimSpace(f.read("data/tokens.key"))))
	block, err := aes.NewCipher(key[:])
	f.must(err)
	aead, err := cipher.NewGCMWithRandomNonce(block)
	f.must(err)
	var file struct {
		Version int    `json:"version"`
		Sealed  []byte `json:"sealed"`
	}
	f.decode(f.read(tokenFile(oldOrigin)), &file)
	record, err := aead.Open(nil, nil, file.Sealed, []byte(tokenRecord(oldOrigin)))
	f.must(err)
	token := regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`).FindString(string(record))

	demo := f.proxyToDemo(nil)
	origin := f.serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		demo.ServeHTTP(w, r)
	}))

	file.Sealed = aead.Seal(nil, nil, []byte(strings.ReplaceAll(string(record), oldOrigin, origin)), []byte(tokenRecord(origin)))
	text, err := json.Marshal(file)
	f.must(err)
	f.write(tokenFile(origin), string(text))
	return origin
}

func callEcho(origin string) []string {
	return []string{"call", "--url", origin + "/mcp", "--tool", "echo", "--args", `{"message": "signed in"}`}
}

func TestOldTokenIsSentToItsResource(t *testing.T) {
	f := newFolder(t)
	call := callEcho(f.serveOldResource())
	f.contains("the result", f.run(0, call...), "signed in")
	f.run(4, append(call, "--data-dir", t.TempDir())...)
}

func TestNewerTokenIsNeitherSentNorRemoved(t *testing.T) {
	f := newFolder(t)
	origin := f.serveOldResource()
	f.makeNewer(tokenFile(origin))
	for _, args := range [][]string{callEcho(origin), {"logout", origin + "/mcp"}} {
		r := f.try("", args...)
		if r.code == 0 {
			t.Errorf("%s succeeded with a token of a newer format", args[0])
		}
		f.contains("the stderr of "+args[0], r.stderr, newerVersion)
	}
}
