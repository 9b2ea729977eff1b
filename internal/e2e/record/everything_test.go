//go:build e2e && unix

package record_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
)

// changedEverything returns the command of a server-everything whose sums are off by one.
func changedEverything(t *testing.T, server []string) []string {
	script := filepath.Join(t.TempDir(), "changed.sh")
	check(t, os.WriteFile(script, []byte(target.Join(server)+` | while IFS= read -r line; do case $line in
	*'is 5.'*) printf '%s\n' "${line%%is 5.*}is 6.${line#*is 5.}";; *) printf '%s\n' "$line";; esac; done`), 0o600))
	return []string{"sh", script}
}

func replayed(t *testing.T, code int, file string, flags ...string) *finding.Report {
	t.Helper()
	report, err := finding.Read(strings.NewReader(run(t, code, slices.Concat(ours(t, t.TempDir(), "replay", file, "--yes", "--json"), flags))))
	check(t, err)
	return report
}

func TestASessionIsTappedMockedAndReplayed(t *testing.T) {
	everything := peer.NPM(t, "mcp-server-everything")
	for _, kind := range []string{"stdio", "streamableHttp", "sse"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			var direct, through string
			server := []string{"--command", target.Join(everything)}
			if kind == "stdio" {
				direct, through = useEverything(t, overStdio(t, everything)), useEverything(t, overStdio(t, tapped(t, dir, everything)))
			} else {
				over := func(address string) sdk.Transport {
					if kind == "sse" {
						return &sdk.SSEClientTransport{Endpoint: address}
					}
					return &sdk.StreamableClientTransport{Endpoint: address}
				}
				address := peer.NPMEverythingHTTP(t, kind)
				u, _ := url.Parse(address)
				origin, stop := httpTap(t, dir, address)
				direct, through, server = useEverything(t, over(address)), useEverything(t, over(origin+u.Path)), []string{"--url", address}
				stop()
			}
			if through != direct || !strings.Contains(direct, "a verse") {
				t.Fatalf("through the tap:\n%.3000s\nwithout it:\n%.3000s", through, direct)
			}
			file := export(t, dir)

			if mocked := useEverything(t, overStdio(t, ours(t, dir, "mock", file))); mocked != direct {
				t.Errorf("from the mock on stdio:\n%.3000s\nfrom the server:\n%.3000s", mocked, direct)
			}
			address := peer.FreeAddress(t)
			peer.Serve(t, address, ours(t, dir, "mock", file, "--listen", address))
			if mocked := useEverything(t, &sdk.StreamableClientTransport{Endpoint: "http://" + address + "/mcp"}); mocked != direct {
				t.Errorf("from the mock over HTTP:\n%.3000s\nfrom the server:\n%.3000s", mocked, direct)
			}
			stateless := connect(t, overStdio(t, ours(t, dir, "mock", file, "--protocol", "2026-07-28")), nil)
			result, err := stateless.CallTool(context.Background(), callTool("get-sum", `{"b":3.0,"a":2}`))
			if version := stateless.InitializeResult().ProtocolVersion; err != nil || version != "2026-07-28" || !strings.Contains(fmt.Sprint(result.Content[0]), "is 5.") {
				t.Errorf("a client of %s got %v, %v", version, result, err)
			}

			if report := replayed(t, 0, file, server...); report.Summary != (finding.Summary{Passed: 9}) {
				t.Errorf("against the same server: %+v", report.Findings)
			}
			changed := []string{"--command", target.Join(changedEverything(t, everything))}
			report := replayed(t, 1, file, changed...)
			if f := finding.FailuresFirst(report.Findings)[0]; report.Summary.Failed != 1 || f.Subject != "get-sum" || f.Pointer != "/result/content/0/text" {
				t.Errorf("against a changed server: %+v", report.Findings)
			}
		})
	}
}

func TestTheInspectorGetsTheSameThroughBothTaps(t *testing.T) {
	t.Parallel()
	dir, everything := t.TempDir(), peer.NPM(t, "mcp-server-everything")
	inspect := func(server ...string) string {
		return run(t, 0, peer.NPM(t, "mcp-inspector", slices.Concat([]string{"--cli"}, server, []string{"--method", "tools/call", "--tool-name", "get-tiny-image"})...))
	}
	script := func(line []string) string {
		path := filepath.Join(t.TempDir(), "server")
		check(t, os.WriteFile(path, []byte("#!/bin/sh\nexec "+target.Join(line)+"\n"), 0o700))
		return path
	}
	direct := inspect(script(everything))
	if through := inspect(script(tapped(t, dir, everything))); through != direct || !strings.Contains(direct, "image/png") {
		t.Errorf("through the stdio tap:\n%s\nwithout it:\n%s", through, direct)
	}
	address := peer.NPMEverythingHTTP(t, "streamableHttp")
	origin, stop := httpTap(t, dir, address)
	if through, direct := inspect(origin+"/mcp"), inspect(address); through != direct || !strings.Contains(direct, "image/png") {
		t.Errorf("through the HTTP tap:\n%s\nwithout it:\n%s", through, direct)
	}
	stop()
	var calls []string
	for _, e := range recorded(t, dir) {
		if e.Name == "get-tiny-image" && e.Reply() != nil {
			calls = append(calls, string(e.Transport))
		}
	}
	if !slices.Equal(calls, []string{"stdio", "http"}) {
		t.Errorf("the call was recorded over %v", calls)
	}
}
