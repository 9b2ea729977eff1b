package load

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/text/plural"
)

// The defaults and the bounds of a Plan.
const (
	DefaultRequests    = 100
	DefaultDuration    = 10 * time.Second // with a rate
	DefaultConcurrency = 10               // without a rate
	// MaxConcurrency is below the number of open requests that the transcript can pair with their replies.
	MaxConcurrency = 4000
	maxConnections = 500
	maxRate        = 1e6
	maxRequests    = math.MaxInt32
	maxLength      = 365 * 24 * time.Hour
)

// Plan says how many calls a run makes, how quickly, and what it must meet.
type Plan struct {
	// The run ends at whichever of these comes first. Zero is no bound.
	Requests int
	Duration time.Duration
	// Rate is the calls a second, whether or not earlier ones have ended. With zero, a call begins when another ends.
	Rate        float64
	Concurrency int // the most calls at a time, over all connections
	Connections int
	CallTimeout time.Duration // if zero, the limit's
	MaxP99      time.Duration // zero is no threshold
	MaxErrors   Tolerance
}

// Tolerance is how many calls may fail: a count, or a percentage of all calls. The zero value allows none.
type Tolerance struct {
	Amount    float64
	IsPercent bool
}

func (t Tolerance) allows(failed, calls int) bool {
	if t.IsPercent {
		// A percentage such as 0.3 has no exact binary form.
		return 100*float64(failed) <= t.Amount*float64(calls)*(1+1e-12)
	}
	return float64(failed) <= t.Amount
}

func (t Tolerance) String() string {
	amount := strconv.FormatFloat(t.Amount, 'f', -1, 64)
	if t.IsPercent {
		return amount + "%"
	}
	return amount
}

// Choice is one part of a Plan. Its value is the name of its flag, and of its field in the console.
type Choice string

const (
	Requests    Choice = "requests"
	Duration    Choice = "duration"
	Rate        Choice = "rate"
	Concurrency Choice = "concurrency"
	Connections Choice = "connections"
	CallTimeout Choice = "call-timeout"
	MaxP99      Choice = "max-p99"
	MaxErrors   Choice = "max-errors"
)

// AllChoices returns them in the order of a command line.
func AllChoices() []Choice {
	return []Choice{Requests, Duration, Rate, Concurrency, Connections, CallTimeout, MaxP99, MaxErrors}
}

// Choices are a Plan as the user typed it. One that is absent has its default.
type Choices map[Choice]string

// Plan reads the choices, and holds them to the user's cap. name returns what a message calls a choice.
func (c Choices) Plan(most connect.RunCap, name func(Choice) string) (p Plan, err error) {
	for _, choice := range AllChoices() {
		text, given := c[choice]
		if !given {
			continue
		}
		if err := p.set(choice, strings.TrimSpace(text)); err != nil {
			return p, fmt.Errorf("%s: %w", name(choice), err)
		}
	}
	switch {
	case p.Requests > 0 && p.Duration > 0:
		return p, fmt.Errorf("give either %s or %s, not both", name(Requests), name(Duration))
	case p.Concurrency > 0 && p.Connections > p.Concurrency:
		return p, fmt.Errorf("%s is %d and %s is %d, but each connection needs a call at a time: the concurrency counts the calls of all connections",
			name(Connections), p.Connections, name(Concurrency), p.Concurrency)
	}
	p.applyDefaults(most)
	if p.Rate > 0 && (float64(p.Requests)/p.Rate > maxLength.Seconds() || p.Duration.Seconds()*p.Rate > maxRequests) {
		return p, fmt.Errorf("with this %s the run would last more than a year, or make more than %s calls", name(Rate), number(maxRequests))
	}
	if err := most.Check(connect.RunCap{Calls: p.Calls(), Concurrency: p.Concurrency, Connections: p.Connections}); err != nil {
		if p.Requests == 0 && p.Calls() > most.Calls {
			err = fmt.Errorf("%w; %s times %s is %s", err, name(Rate), name(Duration), plural.Count(p.Calls(), "call"))
		}
		return p, err
	}
	if p.Calls() == 0 {
		p.Requests = most.Calls // how many calls fit into a duration is not known before the run
	}
	return p, nil
}

func (p *Plan) set(choice Choice, text string) (err error) {
	switch choice {
	case Requests:
		p.Requests, err = parseCount(text, maxRequests)
	case Duration:
		p.Duration, err = config.ParseDuration(text)
	case Rate:
		p.Rate, err = parseRate(text)
	case Concurrency:
		p.Concurrency, err = parseCount(text, MaxConcurrency)
	case Connections:
		p.Connections, err = parseCount(text, maxConnections)
	case CallTimeout:
		p.CallTimeout, err = config.ParseDuration(text)
	case MaxP99:
		p.MaxP99, err = parseLatency(text)
	case MaxErrors:
		p.MaxErrors, err = parseTolerance(text)
	}
	return err
}

func (p *Plan) applyDefaults(most connect.RunCap) {
	p.Connections = max(p.Connections, 1)
	if p.Rate > 0 {
		// A rate is only kept if no call has to wait for another.
		p.Concurrency = cmp.Or(p.Concurrency, most.Concurrency, MaxConcurrency)
	} else {
		p.Concurrency = cmp.Or(p.Concurrency, max(DefaultConcurrency, p.Connections))
	}
	switch {
	case p.Requests > 0 || p.Duration > 0:
	case p.Rate > 0:
		p.Duration = DefaultDuration
	default:
		p.Requests = min(DefaultRequests, cmp.Or(most.Calls, DefaultRequests))
	}
}

// Calls returns the most calls that the run makes, or 0 if only its duration bounds them.
func (p Plan) Calls() int {
	if p.Requests > 0 || p.Rate == 0 {
		return p.Requests
	}
	return p.dueBefore(p.Duration)
}

// Length returns for how long calls begin, or 0 if that depends on the server.
func (p Plan) Length() time.Duration {
	if p.Duration > 0 || p.Rate == 0 {
		return p.Duration
	}
	return p.due(p.Requests - 1)
}

// due returns how long after the start of a run with a rate the call with an index is to be sent.
func (p Plan) due(index int) time.Duration {
	return time.Duration(float64(index) / p.Rate * float64(time.Second))
}

// dueBefore returns how many calls are due before a time.
func (p Plan) dueBefore(d time.Duration) int {
	// The factor keeps a product such as 0.3 × 100 from being rounded up to 31.
	return int(min(math.Ceil(d.Seconds()*p.Rate*(1-1e-12)), maxRequests))
}

func parseCount(text string, most int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, most)
	}
	return n, nil
}

func parseRate(text string) (float64, error) {
	rate, err := strconv.ParseFloat(strings.TrimSuffix(text, "/s"), 64)
	if err != nil || math.IsNaN(rate) || rate <= 0 || rate > maxRate {
		return 0, fmt.Errorf("%q is not a number of calls a second above 0 and up to %d, such as 50 or 0.5", text, int(maxRate))
	}
	return rate, nil
}

// parseLatency needs a unit. If 200 were read as seconds, as for other times, a run that is too slow would pass.
func parseLatency(text string) (time.Duration, error) {
	latency, err := time.ParseDuration(strings.ToLower(strings.Join(strings.Fields(text), "")))
	if err != nil || latency <= 0 {
		return 0, fmt.Errorf("%q is not a time above 0 with its unit, such as 250ms or 2s", text)
	}
	return latency, nil
}

func parseTolerance(text string) (Tolerance, error) {
	digits, isPercent := strings.CutSuffix(text, "%")
	amount, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	switch {
	case err != nil || math.IsNaN(amount) || amount < 0 || !isPercent && (amount != math.Trunc(amount) || amount > maxRequests):
		return Tolerance{}, fmt.Errorf("%q is not a number of calls, such as 5, or a percentage, such as 0.5%%", text)
	case isPercent && amount > 100:
		return Tolerance{}, errors.New("a percentage is at most 100%")
	}
	return Tolerance{amount, isPercent}, nil
}
