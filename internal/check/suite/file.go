// Package suite reads test files, runs them against a server, and writes them.
package suite

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

// Version is that of the file format.
const Version = 1

// Action is what a test asks of the server, named as the key in the file.
type Action string

const (
	Call   Action = "call"
	Read   Action = "read"
	Prompt Action = "prompt"
)

// ActionOf returns the action that sends a method.
func ActionOf(method string) (Action, bool) {
	action, found := map[string]Action{"tools/call": Call, "resources/read": Read, "prompts/get": Prompt}[method]
	return action, found
}

// Outcomes returns those that a test can expect, the default first.
func Outcomes() []transcript.Outcome {
	return []transcript.Outcome{transcript.OK, transcript.ToolError, transcript.InvalidResult, transcript.RPCError}
}

// kind returns the list that has what the action names.
func (a Action) kind() mcp.Kind {
	return map[Action]mcp.Kind{Call: mcp.Tools, Read: mcp.Resources, Prompt: mcp.Prompts}[a]
}

// Server is the server that a file names. At most one field is set.
type Server struct{ Name, URL, Command string }

// File is a test file without a fault: each expression compiles, and each capture is made before it is used.
type File struct {
	Name       string // as reports show it
	Server     Server
	ServerLine int
	Tests      []*Test
	answers    answers
}

// Test is one request, with what its reply must be.
type Test struct {
	Name string
	Line int

	action     Action
	subject    string
	args, meta rawjson.Value
	answers    answers
	timeout    time.Duration // zero for the limit's
	wait       time.Duration // after the reply
	outcomes   []transcript.Outcome
	expect     []expression
	captures   []capture
	snapshot   bool
	ignore     []expression
	// The lines of these keys. Where the key is absent, it is the test's.
	outcomeLine, snapshotLine int
	// needs has the test that makes each capture that this one uses.
	needs map[string]*Test
}

// expression is jq from a file.
type expression struct {
	text   string // as it is written
	line   int
	filter *jq.Filter
	uses   []string // the captures that are the filter's variables
}

type capture struct {
	name string
	expression
}

// answers has, by method, one result for every question, or an array of results to give in turn.
type answers map[string]rawjson.Value

// FileError is a fault in a test file or in its snapshots. Line is 0 if it is about the whole file.
type FileError struct {
	File  string
	Line  int
	Cause string
}

func (e *FileError) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}

// Faults returns each FileError among errors that were joined.
func Faults(err error) (faults []*FileError) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok { //nolint:errorlint // all of them are wanted, not the first
		for _, err := range joined.Unwrap() {
			faults = append(faults, Faults(err)...)
		}
	} else if fault, ok := errors.AsType[*FileError](err); ok {
		faults = append(faults, fault)
	}
	return faults
}

// HasSnapshots reports whether a test compares its reply with a snapshot.
func (f *File) HasSnapshots() bool {
	return slices.ContainsFunc(f.Tests, func(t *Test) bool { return t.snapshot })
}
