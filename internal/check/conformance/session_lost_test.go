package conformance_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
)

type connectionNumber struct{}

// checkBehindBalancer checks three instances that do not share their sessions. choose gets the numbers of a request
// and of its TCP connection, and returns that of an instance.
func checkBehindBalancer(t *testing.T, choose func(request, connection int) int) *finding.Report {
	var instances []string
	for range 3 {
		instances = append(instances, (&fake{Revision: november}).start(t, transcript.HTTP).URL)
	}
	var requests, connections atomic.Int32
	front := httptest.NewUnstartedServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		connection := r.In.Context().Value(connectionNumber{}).(int32)
		r.Out.URL, _ = url.Parse(instances[choose(int(requests.Add(1)), int(connection))])
	}})
	front.Config = &http.Server{Handler: front.Config.Handler, ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, connectionNumber{}, connections.Add(1))
	}}
	front.Start()
	defer front.Close()
	return conformance.Check(t.Context(), connecttest.To(t, connect.Profile{Target: target.Target{URL: front.URL}}), conformance.Options{})
}

func TestABalancerThatLosesTheSessionGetsThatFindingAlone(t *testing.T) {
	t.Parallel()
	for name, choose := range map[string]func(request, connection int) int{
		"two in turn":             func(request, _ int) int { return request % 2 },
		"three in turn":           func(request, _ int) int { return request % 3 },
		"one for each connection": func(_, connection int) int { return connection % 2 },
	} {
		if report := checkBehindBalancer(t, choose); faults(report.Findings) != "fail session-lost" {
			t.Errorf("%s:\n%s", name, text(report, finding.Text))
		}
	}
}

func TestOneStrayRequestAmongTheProbesBlamesNoRule(t *testing.T) {
	t.Parallel()
	// These are the first probes, and the harmless requests between them.
	for stray := 13; stray < 32; stray++ {
		report := checkBehindBalancer(t, func(request, _ int) int {
			if request == stray {
				return 1
			}
			return 0
		})
		if got := faults(report.Findings); got != "fail session-lost" {
			t.Errorf("request %d: %s", stray, got)
		}
	}
}
