package fuzz

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/connect"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
	"mcpscope/internal/text/plural"
)

const title = "Fuzzing"

func (r *run) newReport() *finding.Report {
	info := r.server.client.Info()
	report := finding.NewReport(r.conn.Endpoint(), nil)
	report.Title, report.Revision, report.Transport = title, info.ProtocolVersion, string(info.Transport)
	report.Notes = []string{r.howToRepeat()}
	var codes []string
	for _, f := range r.server.client.Findings() {
		if f.Faulty() && !f.ClientOnly && !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	if len(codes) > 0 {
		report.Notes = append(report.Notes, "The connection has faults that belong to no tool: "+strings.Join(codes, ", ")+". mcpscope check explains them.")
	}
	return report
}

func (r *run) howToRepeat() string {
	profile, words := r.conn.Profile(), []string{"mcpscope", "fuzz"}
	add := func(wanted bool, more ...string) {
		if wanted {
			words = append(words, more...)
		}
	}
	switch t := profile.Target; {
	case t.Name != "":
		add(true, "--server", t.Name)
	case t.URL != "":
		add(true, "--url", r.conn.Endpoint())
		add(t.Transport != "", "--transport", t.Transport)
	default:
		add(true, "--command", r.conn.Endpoint())
	}
	add(profile.Revision != "", "--protocol", profile.Revision)
	for _, tool := range r.Tools {
		add(true, "--tool", tool)
	}
	add(r.Runs > 0, "--runs", strconv.Itoa(r.Runs))
	add(r.HangAfter != DefaultHangAfter, "--hang-after", r.HangAfter.String())
	add(r.confirmed, "--yes")
	add(true, "--seed", strconv.FormatUint(r.Seed, 10))
	with := ""
	if t := profile.Target; len(profile.Answers) > 0 || t.Name == "" && len(t.Header)+len(t.Env) > 0 {
		with = ", add your headers, variables and answers to"
	}
	return fmt.Sprintf("The seed is %d. To repeat the run%s: %s", r.Seed, with, target.Join(words))
}

// finish adds what is about the whole run, and masks the secrets.
func (r *run) finish(report *finding.Report) {
	report.Stopped = errors.Is(r.ctx.Err(), context.Canceled)
	if gone, ok := errors.AsType[*goneError](r.ended); ok {
		f := withCause(r.conn, newFinding(CodeServerGone, "", ""), gone.err)
		if r.lastCall != "" {
			f.Notes = []string{"Its last call was " + r.lastCall + "."}
		}
		report.Add(f)
	}
	have := map[string]int{}
	for _, f := range report.Findings {
		have[f.Code]++
	}
	// A run that ends between two tools must not pass either.
	if have[CodeNotRun] > 0 && have[CodeIncomplete]+have[CodeServerGone] == 0 && !report.Stopped {
		f := newFinding(CodeIncomplete, "", r.whyEnded())
		f.Title = "The run ended before all tools had their turn."
		report.Add(f)
	}
	if unconfirmed := have[CodeUnconfirmed]; unconfirmed > 0 {
		report.Notes = append(report.Notes, "Skipped, since not marked read-only: "+plural.Count(unconfirmed, "tool")+". To fuzz those too, confirm it, or add --yes.")
	}
	if !r.tested && !report.Stopped {
		detail := "No call was answered. The other findings say why."
		if len(report.Findings) == 0 {
			detail = "The server lists no tools."
		}
		report.Add(newFinding(CodeNothingTested, "", detail))
	}
	if r.calls > 0 {
		report.Notes = append(report.Notes, r.effort())
	}
	report.Tally()
	report.Mask(r.conn.Scrub)
}

// whyEnded says why the run can send no more calls. It is "" if it can, or if the user has stopped it.
func (r *run) whyEnded() string {
	_, gone := errors.AsType[*goneError](r.ended)
	switch {
	case gone:
		return "The server could not be reached again."
	case errors.Is(r.ended, context.DeadlineExceeded):
		return "The time for the whole run was over."
	case errors.Is(r.ended, errCapped):
		return sentence(errCapped.Error())
	}
	return ""
}

// effort says what was sent again, and how often the server was replaced.
func (r *run) effort() string {
	text := "The run sent " + plural.Count(r.calls, "call")
	if r.repeats > 0 {
		text += fmt.Sprintf(", %d of them to repeat and shrink what it found", r.repeats)
	}
	if r.server.isProcess() {
		return text + ". It started the process " + plural.Count(r.server.opened, "time") + "."
	}
	return text + ". It connected " + plural.Count(r.server.opened, "time") + "."
}

// withCause gives a finding an error as its detail. A visitor does not get a restricted server's output.
func withCause(conn *connect.Connection, f finding.Finding, err error) finding.Finding {
	f.Detail = sentence(err.Error())
	if failure, ok := errors.AsType[*transport.Error](err); ok {
		f.Detail, f.Entries = failure.Message, failure.Entries
		if conn.Restricted() {
			f.Detail = strings.TrimSuffix(f.Detail, transport.BeforeStderr)
		} else {
			f.Excerpt = failure.Excerpt
		}
	}
	return f
}

// NotStarted returns the error of Run as a report, for a face that keeps only reports.
func NotStarted(ctx context.Context, conn *connect.Connection, err error) *finding.Report {
	report := finding.NewReport(conn.Endpoint(), nil)
	report.Title, report.Stopped = title, errors.Is(ctx.Err(), context.Canceled)
	root, diagnosed := cause.Of(err)
	switch {
	case report.Stopped:
	case diagnosed:
		report.Add(root, newFinding(CodeNothingTested, "", "The server's tools could not be listed."))
	default:
		report.Add(withCause(conn, newFinding(CodeNothingTested, "", ""), err))
	}
	report.Tally()
	report.Mask(conn.Scrub)
	return report
}
