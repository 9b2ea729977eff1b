package conformance_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/finding"
	"mcpscope/internal/target"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/revision"
)

func check(t testing.TB, server *fake, opts conformance.Options) *finding.Report {
	server.Revision = november
	return conformance.Check(t.Context(), connecttest.Inspected(t, connect.Profile{Target: server.start(t, transcript.HTTP)}, conformance.NewInspector()), opts)
}

func verdict(report *finding.Report, code string) finding.Finding {
	if i := slices.IndexFunc(report.Findings, func(f finding.Finding) bool { return f.Code == code }); i >= 0 {
		return report.Findings[i]
	}
	return finding.Finding{}
}

func TestTheDemoPassesInEveryRevision(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(demo.Handler())
	defer server.Close()
	for _, rev := range revision.Names() {
		report := conformance.Check(t.Context(), connecttest.To(t, connect.Profile{Target: target.Target{URL: server.URL}, Revision: rev}), conformance.Options{})
		if report.Overall != finding.Pass || report.Revision != rev {
			t.Errorf("%s:\n%s", rev, strings.Split(text(report, finding.Text), "PASS")[0])
		}
	}
}

func TestAProbesFindingSaysWhatWasSentSeenAndExpected(t *testing.T) {
	got := verdict(check(t, replies("ping", failure(-32601)), conformance.Options{}), "ping-unanswered").Detail
	if !strings.HasPrefix(got, "ping got ") || !strings.HasSuffix(got, `error -32601 ("no"); expected an empty result.`) {
		t.Error(got)
	}
}

func TestNoListedToolIsCalled(t *testing.T) {
	server := tool(`"name":"mcpscope-no-such-tool"`)
	check(t, server, conformance.Options{})
	if len(server.called) == 0 || slices.Contains(server.called, "mcpscope-no-such-tool") {
		t.Errorf("it called %q", server.called)
	}
}

func TestAfterAKillTheRestRunsOnAFreshProcess(t *testing.T) {
	server := &fake{Revision: november, Fault: "exits on malformed JSON"}
	report := conformance.Check(t.Context(), connecttest.Inspected(t, connect.Profile{Target: server.start(t, stdio)}, conformance.NewInspector()), conformance.Options{})
	killed := verdict(report, "server-killed")
	if killed.Subject != "parse-error" || !strings.Contains(killed.Detail, "unexpected input") ||
		verdict(report, "parse-error").Status != finding.Skip || verdict(report, "unknown-prompt").Status != finding.Pass {
		t.Error(text(report, finding.Text))
	}
}

func TestACheckWithoutAuthorizationNeverPasses(t *testing.T) {
	for _, c := range []struct {
		fault, token string
		want, tools  finding.Status
	}{
		{"needs a token", "", finding.Warn, finding.Skip},
		{"needs a token", "token-that-is-refused", finding.Fail, finding.Skip},
		{"needs a token", goodToken, finding.Pass, finding.Pass},
		{"calls need a token", "", finding.Warn, finding.Pass},
	} {
		server := (&fake{Revision: november, Fault: c.fault}).start(t, transcript.HTTP)
		if c.token != "" {
			server.Header = http.Header{"Authorization": {"Bearer " + c.token}}
		}
		report := conformance.Check(t.Context(), connecttest.Inspected(t, connect.Profile{Target: server}, conformance.NewInspector()), conformance.Options{})
		diagnosed := slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Group == conformance.Authorization })
		locked := c.want != finding.Pass
		if verdict(report, "locked-out").Status != c.want || verdict(report, "tool-name-missing").Status != c.tools ||
			diagnosed != locked || (report.Overall == finding.Pass) == locked {
			t.Errorf("%+v:\n%s", c, text(report, finding.Text))
		}
	}
}

func TestReportsHoldNoSecret(t *testing.T) {
	const secret = "hunter2-hunter2"
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status := http.StatusInternalServerError
		if r.URL.Path == "/locked" {
			status = http.StatusUnauthorized
		}
		http.Error(w, fmt.Sprint("bad ", r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.URL.Query().Get("api_key")), status)
	}))
	defer echo.Close()
	leaky := tool(`"name":"a ` + secret + `"`)
	leaky.Revision = november
	process := leaky.start(t, stdio)
	process.Env["API_TOKEN"], process.Command = secret, append(process.Command, "--api-key", secret)
	for _, server := range []target.Target{
		{URL: echo.URL + "/?api_key=" + secret},
		{URL: echo.URL, Header: http.Header{"X-Api-Key": {secret}}},
		{URL: echo.URL + "/locked", Header: http.Header{"Authorization": {"Bearer " + secret}}},
		process,
	} {
		report := conformance.Check(t.Context(), connecttest.Inspected(t, connect.Profile{Target: server}, conformance.NewInspector()), conformance.Options{})
		if all := text(report, finding.JSON) + text(report, finding.Markdown); strings.Contains(all, secret) || report.Overall == finding.Pass {
			t.Errorf("%s:\n%.1500s", report.Target, text(report, finding.Text))
		}
	}
}

func TestADeadServerGetsAFailingReport(t *testing.T) {
	for _, server := range []target.Target{{URL: "http://" + peer.FreeAddress(t)}, {Command: []string{"no-such-program-anywhere"}}} {
		report := conformance.Check(t.Context(), connecttest.Inspected(t, connect.Profile{Target: server}, conformance.NewInspector()), conformance.Options{})
		if faults(report.Findings) != "fail connection-failed" || report.Summary.Passed != 0 || strings.Count(text(report, finding.Text), "\n") > 35 {
			t.Error(text(report, finding.Text))
		}
	}
}

func TestAStatelessServerWithoutDiscoverIsToldSo(t *testing.T) {
	for _, pin := range []string{"", stateless} {
		server := replies("server/discover", failure(-32601))
		server.Revision = stateless
		report := conformance.Check(t.Context(), connecttest.Inspected(t, connect.Profile{Target: server.start(t, transcript.HTTP), Revision: pin}, conformance.NewInspector()), conformance.Options{})
		if got := faults(report.Findings); got != "fail connection-failed, fail discover-broken" {
			t.Errorf("pinned to %q: %s", pin, got)
		}
	}
}

func TestWaitRetriesAServerThatIsStillStarting(t *testing.T) {
	t.Parallel()
	var dropped atomic.Int32
	server := httptest.NewUnstartedServer(demo.Handler())
	server.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew && dropped.Add(1) <= 12 {
			conn.Close()
		}
	}
	server.Start()
	defer server.Close()
	report := conformance.Check(t.Context(), connecttest.To(t, connect.Profile{Target: target.Target{URL: server.URL}}), conformance.Options{Wait: time.Minute})
	if verdict(report, "connection-failed").Status != finding.Pass {
		t.Error(text(report, finding.Text))
	}
}

// checkUntil runs a check, and calls end when it reaches a step.
func checkUntil(ctx context.Context, t *testing.T, server *fake, step string, end func()) *finding.Report {
	server.Revision = november
	conn := connecttest.Inspected(t, connect.Profile{Target: server.start(t, transcript.HTTP)}, conformance.NewInspector())
	return conformance.Check(ctx, conn, conformance.Options{Progress: func(p conformance.Progress) {
		if strings.HasPrefix(p.Doing, step) {
			end()
		}
	}})
}

func TestAStoppedCheckKeepsWhatItFoundAndNeverPasses(t *testing.T) {
	for _, c := range []struct {
		at      string
		server  *fake
		faults  string
		overall finding.Status
	}{
		{"Connecting", &fake{}, "", finding.Skip},
		{"Listing prompts", &fake{}, "", finding.Skip},
		{"Probing: An unknown method", &fake{}, "", finding.Skip},
		{"Probing: An unknown method", tool(`"name":7`), "fail tool-name-missing", finding.Fail},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		report := checkUntil(ctx, t, c.server, c.at, cancel)
		cancel()
		if !report.Stopped || report.Overall != c.overall || faults(report.Findings) != c.faults || !strings.Contains(verdict(report, "check-incomplete").Detail, c.at) ||
			verdict(report, "unknown-prompt").Status != finding.Skip || verdict(report, "server-killed").Status != finding.Skip {
			t.Errorf("at %q:\n%s", c.at, text(report, finding.Text))
		}
	}
}

// expiring is a context whose deadline passes when it is cancelled.
type expiring struct{ context.Context }

func (e expiring) Err() error {
	if e.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestACheckThatRunsOutOfTimeFailsAndBlamesNoRule(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report := checkUntil(expiring{ctx}, t, &fake{}, "Probing: An unknown method", cancel)
	if report.Stopped || report.Overall != finding.Fail || faults(report.Findings) != "fail check-incomplete" {
		t.Error(text(report, finding.Text))
	}
}

func TestGroupsThatAreLeftOutAreSkippedButCounted(t *testing.T) {
	report := check(t, tool(`"name":7`), conformance.Options{Without: []string{conformance.Tools}})
	if report.Overall != finding.Pass || verdict(report, "tool-name-missing").Status != finding.Skip ||
		verdict(report, "unknown-tool").Status != finding.Pass || report.Counts.Tools != 1 {
		t.Error(text(report, finding.Text))
	}
}

func manyTools(n int, description string) *fake {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf(`{"name":"tool_%d","description":%q,"inputSchema":{"type":"object","properties":{`+
			`"path":{"type":"string","description":"Where the file is."},"lines":{"type":"array","items":{"type":"integer","minimum":%d}},`+
			`"mode":{"enum":["read","write"]}},"required":["path"]}}`, i, description, i)
	}
	return tools(strings.Join(list, ","))
}

func TestAFaultOfManyToolsStaysReadableAndABaselineStillSeesANewOne(t *testing.T) {
	t.Parallel()
	old, report := check(t, manyTools(500, ""), conformance.Options{}), check(t, manyTools(501, ""), conformance.Options{})
	for _, format := range []finding.Format{finding.Text, finding.Markdown} {
		if written := text(report, format); strings.Count(written, "\n") > 200 || !strings.Contains(written, "496 more") {
			t.Errorf("%s:\n%.3000s", format, written)
		}
	}
	if report.Baseline(old); report.Summary.Warnings != 1 || report.Summary.Accepted != 500 {
		t.Error(report.Summary)
	}
}

func BenchmarkCheckOfTheDemo(b *testing.B) {
	server := httptest.NewServer(demo.Handler())
	defer server.Close()
	for _, rev := range []string{november, stateless} {
		b.Run(rev, func(b *testing.B) {
			benchmark(b, connect.Profile{Target: target.Target{URL: server.URL}, Revision: rev})
		})
	}
}

func BenchmarkCheckOf5000Tools(b *testing.B) {
	server := manyTools(5000, "Reads or writes some lines of a file.")
	server.Revision = november
	benchmark(b, connect.Profile{Target: server.start(b, transcript.HTTP)})
}

func benchmark(b *testing.B, server connect.Profile) {
	policy := connect.ForCommandLine(connecttest.Settings(b))
	for b.Loop() {
		conn := connecttest.Prepare(b, policy, server, connect.Output{})
		if report := conformance.Check(b.Context(), conn, conformance.Options{}); report.Overall != finding.Pass {
			b.Fatal(text(report, finding.Text))
		}
		conn.Close()
	}
}

func TestAVisitorsReportHasNoStderr(t *testing.T) {
	server := &fake{Revision: november, Fault: "exits on malformed JSON"}
	configured := connect.Profile{Target: server.start(t, stdio)}
	configured.Target.Name = "operators"
	conn := connecttest.Prepare(t, connecttest.Visitor(connecttest.Settings(t)), configured, connect.Output{})
	report := conformance.Check(t.Context(), conn, conformance.Options{})
	if killed := verdict(report, "server-killed"); killed.Status != finding.Warn || strings.Contains(killed.Detail, "unexpected input") {
		t.Errorf("%+v", killed)
	}
}
