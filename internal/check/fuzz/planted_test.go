package fuzz_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcpscope/internal/check/fuzz"
	"mcpscope/internal/check/suite"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/demo"
	"mcpscope/internal/finding"
)

func TestPlantedBugsAreFoundShrunkAndGivenAsTests(t *testing.T) {
	t.Parallel()
	// The runs mostly wait, so all go at once.
	var runs sync.WaitGroup
	defer runs.Wait()
	for _, bug := range []struct {
		tool, code, arguments, says string
		opts                        fuzz.Options
	}{
		{tool: "initial", code: fuzz.CodeCrash, arguments: `{"name":""}`, says: "exited with code 2.\npanic: runtime error: index out of range"},
		{tool: "sort", code: fuzz.CodeHang, arguments: `{"order":"none"}`, opts: fuzz.Options{HangAfter: 1500 * time.Millisecond}},
		{tool: "page", code: fuzz.CodeInternalError, arguments: `{"query":"x","size":101}`, says: "too small for 101"},
		{tool: "slug", code: fuzz.CodeStackTrace, arguments: `{"title":"é"}`, says: "Python"},
		{tool: "mean", code: fuzz.CodeInvalidResult, arguments: `{"values":[]}`, says: "/mean: expected a number, found null"},
		{tool: "greet", code: fuzz.CodeException, arguments: `{"nickname":null}`},
		{tool: "offset", code: fuzz.CodeStrayOutput, arguments: `{"by":-1}`, says: "going backwards"},
		{tool: "ratio", code: fuzz.CodeUnreadable, arguments: `{"of":1,"to":0}`},
		{tool: "rate", code: fuzz.CodeAccepted, arguments: `{"stars":6}`},
		{tool: "store", code: fuzz.CodeStackTrace, arguments: `{"key":"xxx…(256 characters)"}`, says: "Node"},
		{tool: "draw", code: fuzz.CodeException, arguments: `{"shapes":[{"kind":"circle","radius":0}]}`},
		{tool: "export", code: fuzz.CodeInternalError, arguments: `{"as":"pdf","zip":true}`},
		{tool: "flush", code: fuzz.CodeCrash, arguments: `{"all":true}`, says: "just after its reply", opts: fuzz.Options{ExitWait: 700 * time.Millisecond, Runs: 6}},
		{tool: "door", code: fuzz.CodeCrash, arguments: `{"do":"lock"}`, says: `after 1 other call, of which the first has the arguments {"do":"open"}`},
	} {
		runs.Go(func() {
			t.Run(bug.tool, func(t *testing.T) {
				bug.opts.Tools, bug.opts.Seed = []string{bug.tool}, 1
				server := process
				if !slices.Contains([]string{"initial", "sort", "offset", "ratio", "flush", "door"}, bug.tool) {
					// The others need no process, which is slow to start under the race detector.
					server = func(mode string) connect.Profile { return serve(t, &fake{tools: planted(), fixed: mode == "fixed"}) }
				}
				if bug.opts.Runs == 0 && bug.tool != "export" {
					bug.opts.Runs = 40
				}
				report := run(t, server("buggy"), bug.opts)
				if len(report.Findings) != 1 {
					t.Fatalf("want one finding:\n%s", text(report))
				}
				f := report.Findings[0]
				whole := f.Detail + "\n" + f.Excerpt + strings.Join(f.Notes, "\n")
				if f.Code != bug.code || !strings.Contains(f.Detail, bug.arguments+" (") || !strings.Contains(whole, bug.says) || len(f.Entries) == 0 {
					t.Fatalf("want %s with %s and %q:\n%s", bug.code, bug.arguments, bug.says, text(report))
				}
				file, err := suite.Parse("found.yaml", []byte(f.Test))
				if err != nil {
					t.Fatal(err, f.Test)
				}
				failOn := finding.FailOnErrors
				if strings.Contains(f.Test, "--fail-on warnings") {
					failOn = finding.FailOnWarnings
				}
				for mode, fails := range map[string]bool{"buggy": true, "fixed": false} {
					tested := suite.Run(t.Context(), file, connecttest.To(t, server(mode)), suite.Options{})
					if tested.Rejected(failOn) != fails || !fails && tested.Summary.Passed == 0 {
						t.Errorf("on the %s server:\n%s\n%s", mode, f.Test, text(tested))
					}
				}
			})
		})
	}
}

func TestTheDemoFailsOnlyWhereItIsWrongOnPurpose(t *testing.T) {
	t.Parallel()
	report := run(t, connect.Profile{Target: serve(t, demo.Handler()).Target}, fuzz.Options{Seed: 1, Runs: 15, Confirm: yes,
		Tools: []string{"echo", "postcard", "plan_voyage", "weather_report", "tide_table", "radio_mainland", "start_generator", "toggle_fog",
			"sign_guestbook", "compose_shanty", "find_charts", "write_logbook", "burn_logbook"}})
	got := slices.DeleteFunc(codes(report), func(s string) bool { return strings.HasSuffix(s, fuzz.CodePassed) })
	want := []string{"compose_shanty fuzz-not-reached", "find_charts fuzz-not-reached", "radio_mainland fuzz-not-reached", "sign_guestbook fuzz-not-reached",
		"start_generator fuzz-internal-error", "tide_table fuzz-invalid-result"}
	if !slices.Equal(got, want) || report.Summary.Passed != 7 {
		t.Error(text(report))
	}
}

func TestASearchForACrashThatIsCutShortBlamesNoArguments(t *testing.T) {
	t.Parallel()
	report := run(t, process("buggy"), fuzz.Options{Tools: []string{"door"}, MaxCalls: 18})
	expect(t, report, finding.Fail, "door fuzz-crash, door fuzz-incomplete", "exited with code 3", "not known to be the cause")
}

func TestAVisitorGetsNeitherTheStderrNorTheCommandOfARestrictedServer(t *testing.T) {
	t.Parallel()
	profile := process("buggy")
	profile.Target.Name = "ours"
	conn := connecttest.Prepare(t, connecttest.Visitor(connecttest.Settings(t)), profile, connect.Output{})
	report, err := fuzz.Run(t.Context(), conn, fuzz.Options{Tools: []string{"initial"}, Runs: 8, ExitWait: time.Millisecond})
	if err != nil {
		t.Fatal(err)
	}
	got := text(report)
	if !strings.Contains(got, fuzz.CodeCrash) || !strings.Contains(got, "server: ours") || strings.Contains(got, "panic") || strings.Contains(got, profile.Target.Command[0]) {
		t.Error(got)
	}
}
