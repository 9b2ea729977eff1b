package fuzz

import (
	"maps"
	"slices"

	"mcpscope/internal/finding"
)

// The codes of the findings. docs/fuzz.md explains each.
const (
	CodePassed        = "fuzz-passed"
	CodeCrash         = "fuzz-crash"
	CodeHang          = "fuzz-hang"
	CodeDropped       = "fuzz-connection-dropped"
	CodeInternalError = "fuzz-internal-error"
	CodeException     = "fuzz-unhandled-exception"
	CodeStackTrace    = "fuzz-stack-trace"
	CodeInvalidResult = "fuzz-invalid-result"
	CodeUnreadable    = "fuzz-unreadable-reply"
	CodeStrayOutput   = "fuzz-stray-output"
	CodeAccepted      = "fuzz-invalid-accepted"
	CodeWrongRefusal  = "fuzz-wrong-error-code"
	CodeSlow          = "fuzz-slow"
	CodeNotReached    = "fuzz-not-reached"
	CodeNoArguments   = "fuzz-no-arguments"
	CodeIncomplete    = "fuzz-incomplete"
	CodeUnconfirmed   = "fuzz-unconfirmed"
	CodeNotRun        = "fuzz-not-run"
	CodeServerGone    = "fuzz-server-gone"
	CodeNothingTested = "fuzz-nothing-tested"
)

// kind is what all findings with one code have in common.
type kind struct {
	status finding.Status
	title  string // %s is the tool
	fix    string
}

const refuseProperly = "If these arguments are not allowed, say so in the inputSchema, and refuse them with an isError result that tells the caller what to change."

// Codes returns them all.
func Codes() []string { return slices.Sorted(maps.Keys(kinds())) }

func kinds() map[string]kind {
	return map[string]kind{
		CodePassed: {finding.Pass, "%s: no failure was found.", ""},
		CodeCrash:  {finding.Fail, "%s: the server's process ends.", "Handle the error inside the tool, so that one call cannot end the server. " + refuseProperly},
		CodeHang:   {finding.Fail, "%s: a call gets no reply.", "Make every path of the tool end in a reply. If it only needs more time, raise --hang-after."},
		CodeDropped: {finding.Fail, "%s: the connection is lost before the reply.",
			"Look at the server's log. Possible causes are a handler that panics, a process that ends and is started again, and a stream that is closed too early."},
		CodeInternalError: {finding.Fail, "%s: the server reports an internal error.", "Look at the server's log for the cause. " + refuseProperly},
		CodeException:     {finding.Fail, "%s: the reply is an exception that the tool did not handle.", "Correct the code that fails. " + refuseProperly},
		CodeStackTrace: {finding.Fail, "%s: the reply holds a stack trace.",
			"Correct the code that fails. Write traces to the log: in a reply they show the server's files to every caller."},
		CodeInvalidResult: {finding.Fail, "%s: the result is invalid.", "Return what the outputSchema describes, or correct the schema."},
		CodeUnreadable:    {finding.Fail, "%s: the reply cannot be read.", "Write each reply as valid JSON. It has no NaN or Infinity, and no raw line break inside a string."},
		CodeStrayOutput:   {finding.Fail, "%s: the server writes something other than JSON-RPC to stdout.", "Write logs to stderr."},
		CodeAccepted: {finding.Warn, "%s: arguments that break the inputSchema are accepted.",
			"Validate the arguments against the inputSchema. If these values are meant to work, allow them in the schema."},
		CodeWrongRefusal: {finding.Warn, "%s: invalid arguments are refused with the code of an internal error.",
			"Refuse them with an isError result, which a model can read and act on."},
		CodeSlow: {finding.Warn, "%s: a call was still running when its time was over.",
			"If an argument asks for this much work, give it a maximum in the inputSchema. To wait longer, raise --hang-after."},
		CodeNotReached:  {finding.Warn, "%s: no valid call succeeded, so the code behind its checks may not have run.", ""},
		CodeNoArguments: {finding.Warn, "%s: it was not fuzzed.", "Correct the inputSchema, or write the calls by hand in a test file."},
		CodeIncomplete:  {finding.Warn, "%s: not all cases were sent.", ""},
		CodeUnconfirmed: {finding.Skip, "%s: it is not marked read-only, so it was not called.", ""},
		CodeNotRun:      {finding.Skip, "%s: the run ended before its turn.", ""},
		CodeServerGone: {finding.Fail, "The server could not be reached again, so the run ended early.",
			"Look at the server's log, and start it again. Under a supervisor that restarts it, fuzz can go on and shrink the call."},
		CodeNothingTested: {finding.Fail, "No tool was fuzzed.", ""},
	}
}
