package fuzz

import (
	"regexp"
	"strings"
	"sync"

	"mcpscope/internal/wire/rawjson"
)

// traceKind is how a runtime writes a frame of a stack trace. The patterns also go into tests, so jq must read them.
type traceKind struct {
	runtime string
	frame   *regexp.Regexp
}

var traceKinds = sync.OnceValue(func() []traceKind {
	kind := func(runtime, frame string) traceKind { return traceKind{runtime, regexp.MustCompile(frame)} }
	return []traceKind{
		kind("Python", `File .{1,300}, line [0-9]+, in [^ ]`),
		kind("Node", ` at [^\n]{1,300}([.][cm]?[jt]sx?|node:[a-z_/]+):[0-9]+:[0-9]+`),
		kind("Go", `[.]go:[0-9]+ [+]0x[0-9a-f]+`),
		kind("Java", `at [^ ]+[(][^ ]+[.](java|kt|scala):[0-9]+[)]`),
		kind(".NET", `   at [^ ]+[.][^ ]+[(][^\n]*[)]`),
		kind("Rust", `panicked at [^\n]{0,300}[.]rs:[0-9]+`),
		kind("Ruby", `[.]rb:[0-9]+:in `),
		kind("PHP", `#[0-9]+ [^ ]+[.]php[(][0-9]+[)]: `),
	}
})

// findTrace returns the kind of the stack trace in a text, and the lines of its frames.
func findTrace(text string) (traceKind, string) {
	for _, kind := range traceKinds() {
		var frames strings.Builder
		for line := range strings.Lines(text) {
			frames.WriteString(kind.frame.FindString(line))
		}
		if frames.Len() > 0 {
			return kind, frames.String()
		}
	}
	return traceKind{}, ""
}

func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

const (
	wrapperStart    = `^(?:Error (?:executing|calling) tool '?[^\s:']+'?|An error occurred invoking '[^']+'\.?)`
	hiddenException = wrapperStart + `$`
)

// Most SDKs turn an exception into an isError result, which looks like a refusal. Only its words tell them apart.
var (
	// runtimeWords are those that a runtime writes, and the author of a tool does not.
	runtimeWords = pattern(`Cannot (?:read|set) propert(?:y|ies) |Cannot destructure property|Cannot convert (?:undefined or null|.{1,40} to a BigInt)|` +
		`\S+ is not (?:a function|iterable)|Maximum call stack size exceeded|Invalid (?:array|string|typed array) length|Invalid (?:time|count) value|URI malformed|` +
		`Reduce of empty array|digits argument must be between|Do not know how to serialize|` +
		`'\w+' object (?:has no attribute|is not (?:subscriptable|iterable|callable)|cannot be interpreted)|object of type '\w+' has no len|unsupported operand type|` +
		`not supported between instances of|can only concatenate|(?:list|string|tuple) index out of range|codec can't (?:en|de)code|maximum recursion depth exceeded|` +
		`(?:values|value) to unpack|cannot access local variable|name '\w+' is not defined|\b(?:Key|Index|Attribute|ZeroDivision|Overflow|UnboundLocal|Recursion|Memory)Error\b|` +
		`runtime error: |interface conversion: |assignment to entry in nil map|` +
		`NullPointerException|IndexOutOfBoundsException|ClassCastException|ArithmeticException|NumberFormatException|` +
		`Object reference not set to an instance|Index was outside the bounds|` +
		"called `(?:Option|Result)::unwrap\\(\\)`|index out of bounds: the len is")
	// wrapped matches what SDKs put in front of an exception. Its group is the exception's own text, which some hide.
	wrapped = pattern(`(?s)` + wrapperStart + `(?:: ?(.*))?$`)
	// likelyWords could be an author's too, so they count only where an SDK has said that they are an exception's.
	// A KeyError's text is only the key.
	likelyWords = pattern(`^'[^']*'$|(?:division|modulo) by zero|math domain error|invalid literal for int|could not convert string to float|` +
		`(?:arg is an empty sequence|iterable argument is empty)|pop from empty|too large to convert|cannot fit 'int'|cannot convert float|` +
		`(?:date value|[Nn]umerical result) out of range|math range error|embedded null (?:byte|character)|empty separator|arg 3 must not be zero`)
	// outputRefused matches an SDK's report that the tool's result breaks its outputSchema.
	outputRefused = pattern(`Output validation error|validating tool output|Invalid structured content for tool|validation errors? for \w+Output\b`)
	// needsClient matches a tool's complaint about what our client does not offer.
	needsClient     = pattern(`(?i)(?:not support|lacks?|needs?|requires?|without|missing)\b[^.]{0,60}\b(?:sampling|elicitation|roots)\b|\b(?:sampling|elicitation|roots)\b[^.]{0,60}(?:not (?:supported|available)|capability)`)
	validationWords = pattern(`(?i)invalid|validat|required|missing|must |expected|not allowed|unknown|unrecognized`)
)

// exceptionIn returns the words that show an error's text to be an unhandled exception, or "".
func exceptionIn(text string) string {
	if words := runtimeWords().FindString(text); words != "" {
		return words
	}
	match := wrapped().FindStringSubmatch(text)
	switch {
	case match == nil:
		return ""
	case match[1] == "":
		return text
	}
	return likelyWords().FindString(match[1])
}

// searchedBytes bounds what is read of each string in a reply, and searchedStrings their number.
const (
	searchedBytes   = 32 << 10
	searchedStrings = 2000
)

// stringsIn returns the strings in a value, without binary data.
func stringsIn(v rawjson.Value) (texts []string) {
	var visit func(c *rawjson.Cursor)
	visit = func(c *rawjson.Cursor) {
		switch rest := c.Rest(); {
		case rest.IsObject() || rest.IsArray():
			for c.Next() {
				if rest.IsObject() {
					c.Key()
				}
				visit(c)
			}
		case rest.IsString() && len(texts) < searchedStrings:
			start, _ := c.Take().TextStart(searchedBytes)
			texts = append(texts, string(start))
		default:
			c.Take()
		}
	}
	if v.Exists() {
		visit(new(rawjson.NewCursor(v)))
	}
	return texts
}
