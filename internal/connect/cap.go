package connect

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
)

// ErrRunsOff is a shared console's refusal of load tests and fuzzing.
var ErrRunsOff = errors.New("this console is shared, so load tests and fuzzing are off: its operator can turn them on with the setting share_run_calls")

// RunCap bounds one load test or one run of the fuzzer. A zero field is no bound.
type RunCap struct{ Calls, Concurrency, Connections int }

// RunCap returns the bounds of the user's load tests and fuzzing, or ErrRunsOff.
func (p Policy) RunCap() (RunCap, error) {
	switch {
	case p.trusted:
		return RunCap{}, nil
	case p.settings == nil || p.settings.ShareRunCalls == 0:
		return RunCap{}, ErrRunsOff
	}
	return RunCap{Calls: p.settings.ShareRunCalls, Concurrency: 16, Connections: 4}, nil
}

// Check returns the refusal of a run that asks for more than the cap allows.
func (c RunCap) Check(asked RunCap) error {
	for _, bound := range []struct {
		asked, most int
		what        string
	}{
		{asked.Calls, c.Calls, "calls in one run (the setting share_run_calls)"},
		{asked.Concurrency, c.Concurrency, "calls at a time"},
		{asked.Connections, c.Connections, "connections in one run"},
	} {
		if bound.most > 0 && bound.asked > bound.most {
			return fmt.Errorf("this console is shared, so it allows at most %s %s", humanize.Comma(int64(bound.most)), bound.what)
		}
	}
	return nil
}

// visitorTests is how many tests a visitor's file may have while load tests are off, since a long file is one too.
const visitorTests = 200

// CheckTests returns the refusal of a test file that has more tests than the user may run at once.
func (p Policy) CheckTests(count int) error {
	runCap, _ := p.RunCap() // with the error, it is zero
	if most := max(visitorTests, runCap.Calls); !p.trusted && count > most {
		return fmt.Errorf("this console is shared, so it runs a file of at most %s tests (the setting share_run_calls raises that)", humanize.Comma(int64(most)))
	}
	return nil
}
