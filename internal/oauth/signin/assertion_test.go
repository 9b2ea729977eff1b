package signin_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/golang-jwt/jwt/v5"

	"mcpscope/internal/demo/demoauth"
	"mcpscope/internal/oauth/signin"
)

func TestAssertionChoicesAreSentAndKeptForRenewal(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	text := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	for _, c := range []struct{ thumbprint, header, value, algorithm string }{
		{strings.Repeat("FF", 20), "x5t", strings.Repeat("_", 26) + "8", "RS256"},
		{strings.Repeat("/", 26) + "8=", "x5t", strings.Repeat("_", 26) + "8", "RS256"},
		{strings.Repeat("00:", 31) + "00", "x5t#S256", strings.Repeat("A", 43), "PS256"},
	} {
		r := newFixture(t, demoauth.Options{})
		r.signIn(signin.Choices{ClientID: demoauth.PublicClient, PrivateKey: text,
			Assertion: signin.Assertion{Audience: "urn:token-endpoint", KeyID: "key-1", Thumbprint: c.thumbprint}})
		if err := r.anotherProcess().Renew(t.Context()); err != nil || len(r.asked("token")) != 2 {
			t.Fatal(err, len(r.asked("token")))
		}
		for _, form := range r.asked("token") {
			token, err := jwt.Parse(form.Get("client_assertion"), func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
				jwt.WithAudience("urn:token-endpoint"), jwt.WithValidMethods([]string{c.algorithm}))
			if err != nil || token.Header["kid"] != "key-1" || token.Header[c.header] != c.value {
				t.Errorf("%s: %v, %v", c.thumbprint, err, token.Header)
			}
		}
	}
	for want, c := range map[string]signin.Choices{
		"SHA-1 or SHA-256":   {ClientID: "c", PrivateKey: text, Assertion: signin.Assertion{Thumbprint: "abcd"}},
		"need a private key": {ClientID: "c", Assertion: signin.Assertion{KeyID: "key-1"}},
	} {
		if err := c.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
