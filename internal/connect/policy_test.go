package connect_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/mcp"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

func refuse(context.Context, mcp.Question) (rawjson.Value, error) { return nil, mcp.ErrRefused }

func TestOnlyAVisitorLacksPermissions(t *testing.T) {
	for permission := connect.RunCommands; permission <= connect.ReachLoopback; permission++ {
		for name, c := range map[string]struct {
			policy connect.Policy
			want   bool
		}{
			"the zero value":                   {connect.Policy{}, false},
			"a local browser":                  {browser(load(t, "")), true},
			"the operator's command line":      {connect.ForCommandLine(load(t, shared)), true},
			"a visitor through public_url":     {browser(load(t, shared)), false},
			"a visitor through a wider listen": {browser(load(t, "listen: console.test:9100")), false},
			"a visitor with share_taps":        {browser(load(t, shared+"share_taps: true")), permission == connect.SeeTaps},
		} {
			if got := c.policy.Allows(permission); got != c.want {
				t.Errorf("%s: permission %d is %t", name, permission, got)
			}
		}
	}
}

func TestAVisitorStartsNoCommandAndNamesNoFile(t *testing.T) {
	command := connect.Profile{Target: target.Target{Command: []string{"true"}}}
	if _, err := browser(load(t, "")).Prepare(command, connect.Output{}); err != nil {
		t.Errorf("a local browser: %v", err)
	}
	visitor, address := browser(load(t, shared)), at("https://server.test/mcp").Target
	for _, c := range []struct {
		profile connect.Profile
		want    error
	}{
		{command, connect.ErrCommand},
		{connect.Profile{Target: command.Target, Demo: "plain"}, connect.ErrCommand},
		{connect.Profile{Target: address, CACert: "ca.pem"}, connect.ErrFile},
		{connect.Profile{Target: address, ClientCert: "client.pem"}, connect.ErrFile},
		{connect.Profile{Target: address, ClientKey: "client.key"}, connect.ErrFile},
	} {
		if _, err := visitor.Prepare(c.profile, connect.Output{}); !errors.Is(err, c.want) {
			t.Errorf("%+v: %v", c.profile, err)
		}
	}
}

func TestAVisitorReachesAPrivateAddressOnlyThroughAllowHosts(t *testing.T) {
	s := serveDemo(t)
	_, err := connecttest.Prepare(t, browser(load(t, shared)), at(s.URL), connect.Output{}).Open(t.Context(), connect.ClientOptions{})
	if transport.KindOf(err) != transport.Blocked || s.count("") > 0 {
		t.Errorf("%v, after %d requests", err, s.count(""))
	}
	allowed := browser(load(t, shared+"allow_hosts: [127.0.0.1]"))
	open(t, connecttest.Prepare(t, allowed, at(s.URL), connect.Output{}), connect.ClientOptions{})
}

func TestTheOperatorsHeadersAreSentAsWrittenAndNeverShown(t *testing.T) {
	named, byURL := serveDemo(t), serveDemo(t)
	visitor := browser(load(t, shared+"server_url: %s\nheaders: {X-Tenant: operators-value}\nservers:\n  ours: {url: %q, headers: {X-Tenant: operators-value}}", byURL.URL, named.URL))
	typed := at(byURL.URL)
	typed.Target.Header = http.Header{"X-Tenant": {"visitors-value"}, "X-Other": {"visitors-value"}}
	for s, p := range map[*server]connect.Profile{named: configured(t, visitor, "ours"), byURL: typed} {
		memory := &transcript.Memory{}
		open(t, connecttest.Prepare(t, visitor, p, connect.Output{Sink: memory}), connect.ClientOptions{})
		if !s.got("X-Tenant", "operators-value") || s.got("X-Tenant", "visitors") || s.got("X-Other", "visitors") {
			t.Errorf("%s got %v", p.Label(), s.requests[0].Header)
		}
		if strings.Contains(exported(t, memory), "operators-value") {
			t.Errorf("the transcript of %s holds the operator's header", p.Label())
		}
	}
}

func TestTheOperatorsServerGetsNoRootsAndNoRawBytes(t *testing.T) {
	s := serveDemo(t)
	for text, restricted := range map[string]bool{"": false, shared: true} {
		policy := browser(load(t, text+"servers:\n  ours: {url: %q}", s.URL))
		p := configured(t, policy, "ours")
		p.Answers = map[string]rawjson.Value{mcp.MethodRoots: []byte(`{"roots":[]}`)}
		c := connecttest.Prepare(t, policy, p, connect.Output{})
		for _, opts := range []connect.ClientOptions{{Ask: refuse}, {Minimal: true}} {
			client := open(t, c, opts)
			if client.Info().Advertised.Get("roots").Exists() == restricted {
				t.Errorf("restricted %t: %s", restricted, client.Info().Advertised)
			}
			err := c.Raw(t.Context(), client, transport.RawRequest{Method: http.MethodPost, Header: http.Header{"X-Raw": {fmt.Sprint(restricted)}}})
			if errors.Is(err, connect.ErrRaw) != restricted || s.got("X-Raw", fmt.Sprint(restricted)) == restricted {
				t.Errorf("restricted %t: %v", restricted, err)
			}
		}
	}
}

func TestAVisitorCannotWeakenTLSOrBorrowTheOperatorsCertificate(t *testing.T) {
	var certificates atomic.Int32
	handler := demo.Handler()
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		certificates.Store(int32(len(r.TLS.PeerCertificates)))
		handler.ServeHTTP(w, r)
	}))
	s.TLS, s.Config.ErrorLog = &tls.Config{ClientAuth: tls.RequestClientCert}, log.New(io.Discard, "", 0)
	s.StartTLS()
	t.Cleanup(s.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})

	weak := at(s.URL)
	weak.Insecure, weak.CACert = true, string(certificate)
	c := connecttest.Prepare(t, browser(load(t, shared+"server_url: %s", s.URL)), weak, connect.Output{})
	if _, err := c.Open(t.Context(), connect.ClientOptions{}); transport.KindOf(err) != transport.TLS {
		t.Errorf("an unknown certificate of the operator's server: %v", err)
	}

	file := filepath.Join(t.TempDir(), "both.pem")
	if err := os.WriteFile(file, append(certificate, keyOf(t, s)...), 0o600); err != nil {
		t.Fatal(err)
	}
	visitor := browser(load(t, shared+"server_url: %s\nallow_hosts: [127.0.0.1]\nca_cert: %[2]s\nclient_cert: %[2]s", s.URL, file))
	for address, want := range map[string]int32{s.URL: 1, s.URL + "/other": 0} {
		c := connecttest.Prepare(t, visitor, at(address), connect.Output{})
		open(t, c, connect.ClientOptions{})
		c.Close()
		if got := certificates.Load(); got != want {
			t.Errorf("%s got %d client certificates", address, got)
		}
	}
}

func TestOnlyTheLogNamesTheOperatorsFiles(t *testing.T) {
	var logged bytes.Buffer
	settings := load(t, shared+"servers:\n  gone: {command: /operators-folder/server}\n  asks: {command: server, args: ['${input:folder}']}")
	visitor := connect.ForBrowser(settings, "session", logTo(&logged))
	p := configured(t, visitor, "gone")
	_, err := connecttest.Prepare(t, visitor, p, connect.Output{}).Open(t.Context(), connect.ClientOptions{})
	if err == nil || strings.Contains(err.Error(), "operators-folder") || visitor.Endpoint(p) != "gone" || !strings.Contains(logged.String(), "operators-folder") {
		t.Errorf("%v at %q; the log has %s", err, visitor.Endpoint(p), &logged)
	}

	inputs := map[string]string{"folder": "chosen"}
	err = visitor.UseServer(&p, "asks", inputs)
	if err == nil || strings.Contains(err.Error(), "folder") || !strings.Contains(logged.String(), "server=asks") {
		t.Errorf("a visitor's input: %v; the log has %s", err, &logged)
	}
	operator := connect.ForCommandLine(settings)
	if err := operator.UseServer(&p, "asks", inputs); err != nil || p.Target.Endpoint() != "server chosen" {
		t.Errorf("the operator's input gives %q, %v", p.Target.Endpoint(), err)
	}
}

func TestEveryVariableOfTheOperatorsIsASecretFromAVisitor(t *testing.T) {
	t.Setenv("REGION", "operators-region")
	const servers = "servers:\n  ours: {command: server, args: ['${REGION}'], env: {MODE: operators-mode}}"
	for text, want := range map[string]string{"": "operators-region operators-mode", shared: "*** ***"} {
		policy := browser(load(t, "%s", text+servers))
		got := connecttest.Prepare(t, policy, configured(t, policy, "ours"), connect.Output{}).Scrub("operators-region operators-mode")
		if got != want {
			t.Errorf("with %q: %s", text, got)
		}
	}
}

func TestAVisitorSeesNoSecretInTheSettingsAndCannotSaveThem(t *testing.T) {
	const address = "https://server.test/?key=operators-key"
	for text, sees := range map[string]bool{"": true, shared: false} {
		settings := load(t, text+"server_url: %s\nheaders: {X-Key: operators-key}\ntoken: operators-token\nallow_hosts: [operators.test]", address)
		policy := browser(settings)
		if strings.Contains(fmt.Sprint(policy.SettingValues()), "operators-key") != sees || (policy.DefaultURL() == address) != sees {
			t.Errorf("with %q: %q, %v", text, policy.DefaultURL(), policy.SettingValues())
		}
		if _, err := policy.SaveSettings(nil); errors.Is(err, connect.ErrReadOnly) == sees {
			t.Errorf("with %q: %v", text, err)
		}
		if _, err := os.Stat(settings.SavedFile()); (err == nil) != sees {
			t.Errorf("with %q, the saved file: %v", text, err)
		}
		values := policy.SettingValues()
		if slices.ContainsFunc(values, func(v config.Value) bool { return v.Editable }) != sees {
			t.Errorf("with %q: %v", text, values)
		}
		for _, private := range []string{"operators-token", "operators.test", settings.DataDir, settings.Origin("server_url").Name} {
			if strings.Contains(fmt.Sprint(values), private) != sees {
				t.Errorf("with %q, %s: %v", text, private, values)
			}
		}
	}
}

func TestAServerFromTheCurrentFolderMustComeFromTheSameFileAgain(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("mcp.json", []byte(`{"mcpServers":{"local":{"command":"server"}}}`), 0o600); err != nil {
		t.Fatal(err)
	}
	policy := browser(load(t, ""))
	p := configured(t, policy, "local")
	if err := policy.UseServer(&p, "local", nil); err != nil {
		t.Errorf("from the same file: %v", err)
	}
	p.ServerFile = filepath.Join(t.TempDir(), "mcp.json")
	if err := policy.UseServer(&p, "local", nil); err == nil || !strings.Contains(err.Error(), "now comes from") {
		t.Errorf("from another file: %v", err)
	}
}

func keyOf(t *testing.T, s *httptest.Server) []byte {
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}
