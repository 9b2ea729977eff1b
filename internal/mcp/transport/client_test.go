package transport_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/limit"
)

func wantFailure(t *testing.T, err error, kind transport.Kind, mentions ...string) {
	t.Helper()
	if transport.KindOf(err) != kind {
		t.Fatalf("got %v, want a failure of the kind %s", err, kind)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q does not mention %q", err, text)
		}
	}
}

// certificate returns a self-signed certificate for 127.0.0.1 and its key, as PEM.
func certificate(t *testing.T, change func(*x509.Certificate)) (cert, key string) {
	private, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	change(template)
	der, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	if err != nil {
		t.Fatal(err)
	}
	keyDER, _ := x509.MarshalPKCS8PrivateKey(private)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}

func asIs(*x509.Certificate) {}

func serveTLS(t *testing.T, cert, key string, clients tls.ClientAuthType) string {
	pair, _ := tls.X509KeyPair([]byte(cert), []byte(key))
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: clients, MaxVersion: tls.VersionTLS12}, log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func fetch(t *testing.T, home, address string, options transport.TLSOptions) error {
	client, err := transport.NewClient(transport.ClientOptions{Home: home, TLS: options, Limits: limit.Default()})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	return get(client, address)
}

func TestEachCertificateFaultHasItsOwnMessage(t *testing.T) {
	for mention, change := range map[string]func(*x509.Certificate){
		"self-signed":        asIs,
		"expired on":         func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-24 * time.Hour) },
		"is for example.org": func(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, []string{"example.org"} },
	} {
		cert, key := certificate(t, change)
		address := serveTLS(t, cert, key, tls.NoClientCert)
		wantFailure(t, fetch(t, address, address, transport.TLSOptions{}), transport.TLS, mention, "verify_tls", "--ca-cert")
		if err := fetch(t, address, address, transport.TLSOptions{Insecure: true}); err != nil {
			t.Error(err)
		}
	}
}

func TestPrivateCAAndClientCertificate(t *testing.T) {
	cert, key := certificate(t, asIs)
	address, other := serveTLS(t, cert, key, tls.RequireAnyClientCert), serveTLS(t, cert, key, tls.RequireAnyClientCert)
	wantFailure(t, fetch(t, address, address, transport.TLSOptions{CACert: cert}), transport.TLS, "--client-cert")
	mutual := transport.TLSOptions{CACert: cert, ClientCert: cert + key}
	if err := fetch(t, address, address, mutual); err != nil {
		t.Error(err)
	}
	// Neither the client certificate nor the permission to skip the check applies at another origin.
	wantFailure(t, fetch(t, address, other, mutual), transport.TLS, "--client-cert")
	wantFailure(t, fetch(t, address, other, transport.TLSOptions{Insecure: true}), transport.TLS, "self-signed")
}

func TestCACertificateIsReadAsWindowsSavesIt(t *testing.T) {
	cert, key := certificate(t, asIs)
	address, path := serveTLS(t, cert, key, tls.NoClientCert), filepath.Join(t.TempDir(), "ca.cer")
	block, _ := pem.Decode([]byte(cert))
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cert)
	for form, saved := range map[string]string{"DER": string(block.Bytes), "UTF-8 with a mark": "\uFEFF" + cert, "UTF-16": wide} {
		if err := errors.Join(os.WriteFile(path, []byte(saved), 0o600), fetch(t, address, address, transport.TLSOptions{CACert: path})); err != nil {
			t.Errorf("%s: %v", form, err)
		}
	}
}

func TestPlainPortAndClosedPortAreNamed(t *testing.T) {
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	secure := strings.Replace(plain.URL, "http", "https", 1)
	wantFailure(t, fetch(t, secure, secure, transport.TLSOptions{}), transport.TLS, "Try "+plain.URL)
	closed := "http://" + peer.FreeAddress(t)
	wantFailure(t, fetch(t, closed, closed, transport.TLSOptions{}), transport.Refused, "nothing is listening")
}

func TestRequestGoesThroughTheProxy(t *testing.T) {
	asked := make(chan string, 1)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked <- r.Method + " " + r.Host
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer proxy.Close()
	proxyURL, _ := url.Parse(proxy.URL)
	client, _ := transport.NewClient(transport.ClientOptions{Home: "https://only-the-proxy-knows.test", Limits: limit.Default(), Proxy: http.ProxyURL(proxyURL),
		Network: transport.Network{Resolve: func(context.Context, string) ([]netip.Addr, error) { return nil, &net.DNSError{IsNotFound: true} }}})
	_ = get(client, "https://only-the-proxy-knows.test/mcp")
	if got := <-asked; got != "CONNECT only-the-proxy-knows.test:443" {
		t.Error(got)
	}
}

func TestResponseHeaderIsRecordedAsItArrived(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 {
			w.Header().Set("Zebra", "1")
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		for _, piece := range []string{"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nzebra: 1\r\nWWW-Authenticate: a,\r\n b\r", "\nzebra: 2\r\nConnection: close\r\n\r\nnot: a header\r\n\r\n"} {
			_, _ = io.WriteString(conn, piece)
		}
	})
	http2 := httptest.NewUnstartedServer(handler)
	http2.EnableHTTP2 = true
	http2.StartTLS()
	const asSent = "HTTP/1.1 [{zebra 1} {WWW-Authenticate a, b} {zebra 2} {Connection close}]"
	for server, want := range map[*httptest.Server]string{httptest.NewServer(handler): asSent, httptest.NewTLSServer(handler): asSent, http2: "HTTP/2.0 [{content-length 0} {date "} {
		memory := &transcript.Memory{}
		client, _ := transport.NewClient(transport.ClientOptions{Home: server.URL, TLS: transport.TLSOptions{Insecure: true}, Limits: limit.Default(),
			Recorder: transcript.NewRecorder(memory, transcript.RecorderOptions{})})
		if err := get(client, server.URL); err != nil {
			t.Fatal(err)
		}
		e := memory.Entries()[0]
		got := fmt.Sprint(e.Response.Proto, " ", e.Response.Header)
		if !strings.HasPrefix(got, want) || (e.Timings.TLS > 0) != (server.TLS != nil) {
			t.Errorf("got %s after %+v, want %s", got, e.Timings, want)
		}
		client.Close()
		server.Close()
	}
}

func TestLargeBodyOfUnknownLengthIsReadWhole(t *testing.T) {
	var sent []byte
	for i := 0; len(sent) < 20<<20; i += 1 << 10 {
		sent = append(append(sent, strconv.Itoa(i)...), bytes.Repeat([]byte{' '}, 1<<10)...)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(sent) }))
	defer server.Close()
	for most, fits := range map[int]bool{len(sent): true, len(sent) - 1: false} {
		limits := limit.Default()
		limits.MessageBytes = int64(most)
		client, _ := transport.NewClient(transport.ClientOptions{Home: server.URL, Limits: limits})
		req, _ := http.NewRequest(http.MethodGet, server.URL, nil)
		resp, err := client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		got, err := transport.ReadBody(resp)
		if bytes.Equal(got, sent) != fits || (transport.KindOf(err) == transport.Limit) == fits {
			t.Errorf("with a limit of %d: %d bytes, %v", most, len(got), err)
		}
		client.Close()
	}
}
