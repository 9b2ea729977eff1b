package clients

import (
	"cmp"
	"slices"
	"strings"

	"mcpscope/internal/finding"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/shape"
)

// Fault is something wrong with a server, with what decides whether a client refuses it.
type Fault struct {
	Code string // of its finding
	Case string // as in finding.Finding
	// Method is that of the client's request in whose exchange it was seen, or "" if it can stop no client.
	Method string
	Item   string // the tool that it is about, if any
	Server string // the server's name, for a limit on names
	Size   int    // what a limit is about
	Over   transcript.Transport
	// Stateless says that the connection's revision is.
	Stateless bool
	// Unasked says that it is in a notification or a request from the server, and not in a reply.
	Unasked bool

	// Departure is set for a message that is not as its schema says. A rule may set its Pointer and Found alone.
	shape.Departure
}

// place returns the stage of a method, and what is lost if it fails. With "", nothing of use is left.
func place(method, item string) (stage finding.Stage, lost string) {
	switch method {
	case Start:
		return finding.Start, ""
	case SignIn:
		return finding.Authorize, ""
	case transcript.MethodInitialize, transcript.MethodDiscover, "notifications/initialized":
		return finding.Connect, ""
	case "tools/list":
		return finding.List, ""
	case "resources/list":
		return finding.List, LostResources
	case "resources/templates/list":
		return finding.List, LostTemplates
	case "prompts/list":
		return finding.List, LostPrompts
	case transcript.MethodCallTool:
		return finding.Call, item
	case "resources/read":
		return finding.Call, LostReads
	case "prompts/get":
		return finding.Call, LostPromptTexts
	}
	return "", ""
}

// These stand as Fault.Method where no request shows the fault.
const (
	Start  = "start"
	SignIn = "sign in"
)

// What a client can lose beside tools, as in Break.Lost.
const (
	LostResources   = "the list of resources"
	LostTemplates   = "the list of resource templates"
	LostPrompts     = "the list of prompts"
	LostReads       = "the contents of resources"
	LostPromptTexts = "the messages of prompts"
)

// Breaks returns the clients that refuse a fault. A client that would not speak the fault's revision is left out.
func Breaks(f Fault) []finding.Break {
	stage, lost := place(f.Method, f.Item)
	if stage == "" {
		return nil
	}
	var breaks []finding.Break
	for _, p := range All() {
		rule, evidence := p.ruleFor(f)
		if rule == nil || rule.Effect == Accepts || f.Stateless && (p.Era == HandshakeOnly || p.Era == EraUnknown) && !rule.AnyEra {
			continue
		}
		b := finding.Break{Client: p.Name, Stage: cmp.Or(rule.Stage, stage), Basis: string(evidence.Basis), Source: evidence.Source, Lost: lost}
		switch rule.Effect {
		case LosesItem:
			b.Lost = f.Item
		case Stops:
			b.Lost = ""
		}
		breaks = append(breaks, b)
	}
	return breaks
}

// ruleFor returns nil if no rule is about the fault. What an application inherits is known only as well as its SDK is.
func (p *Profile) ruleFor(f Fault) (*Rule, Evidence) {
	for i := range p.Rules {
		if rule := &p.Rules[i]; rule.matches(f) {
			return rule, cmp.Or(rule.Evidence, p.Evidence)
		}
	}
	if p.Base == nil {
		return nil, Evidence{}
	}
	rule, _ := p.Base.ruleFor(f)
	return rule, p.Evidence
}

func (r *Rule) matches(f Fault) bool {
	return allows(r.Codes, f.Code) && allows(r.Problems, f.Problem) && allows(r.Cases, f.Case) && allows(r.Over, f.Over) &&
		(r.Fields == nil || slices.ContainsFunc(r.Fields, f.isIn)) && (r.When == nil || r.When(f))
}

func allows[T comparable](choices []T, value T) bool {
	return choices == nil || slices.Contains(choices, value)
}

func (f Fault) isIn(field string) bool {
	return f.Field == field || strings.HasSuffix(field, ".") && strings.HasPrefix(f.Field+".", field)
}

// Stopping returns the breaks that keep a client from one request, which it picks from a list. Each then stops it.
func Stopping(breaks []finding.Break, listMethod, method, item string) (stopping []finding.Break) {
	_, list := place(listMethod, "")
	_, result := place(method, item)
	for _, b := range breaks {
		if b.Lost == "" || b.Lost == list || b.Lost == result {
			b.Lost = ""
			stopping = append(stopping, b)
		}
	}
	return stopping
}

// Unreadable reports whether every SDK that could have got a result refuses it.
func Unreadable(stateless bool, breaks []finding.Break) bool {
	for _, p := range All()[:sdks] {
		speaks := !stateless || p.Era != HandshakeOnly
		if speaks && !slices.ContainsFunc(breaks, func(b finding.Break) bool { return b.Client == p.Name }) {
			return false
		}
	}
	return true
}

// Conditions that several profiles use.

func unasked(f Fault) bool { return f.Unasked }

func found(kinds ...rawjson.Kind) func(Fault) bool {
	return func(f Fault) bool { return slices.Contains(kinds, f.Found.Kind()) }
}

func because(causes ...string) func(Fault) bool {
	return func(f Fault) bool { return slices.Contains(causes, f.Cause) }
}

func hasFormat(format shape.Format) func(Fault) bool {
	return func(f Fault) bool { return f.Expected != nil && f.Expected.Format == format }
}

func list[T any](values ...T) []T { return values }

// anyProblem matches each departure from a schema.
var anyProblem = list(shape.Missing, shape.Null, shape.WrongType, shape.Fraction, shape.WrongValue, shape.Unexpected)

// The values of Fault.Case that the rules of package conformance give.
const (
	NoVerdict      = "no verdict"       // the request failed for a reason that may be ours alone, such as a time-out
	MethodNotFound = "method not found" // the request failed with that error
	StatusAccepted = "202"              // the status of a reply
	EmptyResult    = "empty result"     // the result that lacks a field has no other either
	InEvent        = "event"            // the message came in an SSE event
	LikeJSON       = "application/json" // the Content-Type only begins so
	OutputSchema   = "outputSchema"     // which of a tool's schemas is faulty
	InputSchema    = "inputSchema"
	NotInAjv       = "Ajv" // which validator cannot read an outputSchema
	NotInPython    = "Python"
	NotInEither    = "Ajv and Python"
	NameLength     = "length" // what is wrong with the name of a tool
	NameCharacters = "characters"
)

// SmallestResultLimit is the number of characters up to which no client minds a result.
const SmallestResultLimit = 40_000
