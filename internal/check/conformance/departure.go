package conformance

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/shape"
)

// A claim gives a rule the departures from the schema at a path and below it. The most exact claim wins.
type claim struct {
	method string // of the message, or of the request that it answers; "" is any
	path   string // as in shape.Departure
}

// at returns claims on paths of one method's message.
func at(method string, paths ...string) (claims []claim) {
	for _, path := range paths {
		claims = append(claims, claim{method, path})
	}
	return claims
}

// inHandshake returns claims on paths of the answers to initialize and server/discover.
func inHandshake(paths ...string) []claim {
	return append(at(transcript.MethodInitialize, paths...), at(transcript.MethodDiscover, paths...)...)
}

// inItem returns claims on paths inside each item of a list.
func inItem(kind mcp.Kind, paths ...string) (claims []claim) {
	for _, path := range paths {
		claims = append(claims, claim{kind.Method, itemPath(kind) + path})
	}
	return claims
}

func itemPath(kind mcp.Kind) string { return "/result/" + kind.Field + "/*" }

var claims struct {
	sync.Once
	rules map[claim]*Rule
}

// ruleFor returns the rule of a departure, and whether that claims exactly its path.
func ruleFor(method, path string) (rule *Rule, exact bool) {
	claims.Do(func() {
		claims.rules = map[claim]*Rule{}
		for _, r := range Rules() {
			for _, c := range r.claims {
				claims.rules[c] = r
			}
		}
	})
	// A rule claims the empty path, so this ends.
	for part := path; ; part = part[:strings.LastIndexByte(part, '/')] {
		if rule := cmp.Or(claims.rules[claim{method, part}], claims.rules[claim{"", part}]); rule != nil {
			return rule, part == path
		}
	}
}

// departureKind is what the departures have in common that are shown as one finding.
type departureKind struct {
	subject, path, cause, value string
	problem                     shape.Problem
}

// shapeJudge turns the departures of one message into findings.
type shapeJudge struct {
	*ruleState
	m       *message
	kinds   map[departureKind]int // the index in found, or -1 for one that is not listed
	repeats map[int]*repeats
	omitted int

	walked      int           // departures so far
	item        rawjson.Value // the last one that was named, and its name
	itemSubject string
	itemKinds   int
}

// judgeShape compares a message with its revision's schema.
func judgeShape(s *ruleState, m *message) {
	shapes := s.plan().shapes
	if shapes.Fits(m.Message, m.sent) {
		return
	}
	j := shapeJudge{ruleState: s, m: m}
	shapes.Message(m.Message, m.sent, j.add)
	for i, r := range j.repeats {
		s.found[i].Notes = append(s.found[i].Notes, r.note())
	}
	s.rule, s.subject = ruleOf(codeListNotJudged), m.answers+m.Method
	if j.walked > mostDepartures {
		s.fault("The rest of the message was not judged after %s faults.", humanize.Comma(mostDepartures))
	} else if j.omitted > 0 {
		s.fault("%s more are not listed. A check lists those of each item.", humanize.Comma(int64(j.omitted)))
	}
}

// repeats are the further places of a finding's fault.
type repeats struct {
	count    int
	subjects []string // of the first few other items
}

const subjectsNamed = 3

func (r *repeats) add(subject, first string) {
	r.count++
	if subject != first && len(r.subjects) < subjectsNamed && !slices.Contains(r.subjects, subject) {
		r.subjects = append(r.subjects, subject)
	}
}

func (r *repeats) note() string {
	note := "The message has the same fault in " + humanize.Comma(int64(r.count)) + " more " + english.PluralWord(r.count, "place", "")
	switch {
	case r.subjects == nil:
		return note + "."
	case len(r.subjects) < r.count:
		return note + ", such as in " + strings.Join(r.subjects, ", ") + "."
	}
	return note + ": " + strings.Join(r.subjects, ", ") + "."
}

// kindsPerMessage bounds the findings about one message in a session. One that breaks another client is still listed.
const kindsPerMessage = 20

// These bound the work on one message.
const (
	mostDepartures = 250_000
	kindsPerItem   = 100 // in a session, for all of the message
)

// shortValue is the length up to which a wrong value is a kind of its own, since a client may convert it.
const shortValue = 8

func (j *shapeJudge) add(d shape.Departure) bool {
	j.walked++
	if j.walked > mostDepartures {
		return false
	}
	method := j.m.answers + j.m.Method
	rule, exact := ruleFor(method, d.Path)
	if slices.Contains(j.without, rule.Group) {
		return true
	}
	j.rule = rule
	pointer := j.locate(d)
	if d.Problem == shape.Notation {
		j.rule, exact = ruleOf(codeNotation), true
	}
	kind := departureKind{path: d.Path, cause: d.Cause, problem: d.Problem, value: string(d.Found.Kind())}
	if d.Problem == shape.WrongType && len(d.Found) <= shortValue && d.Found.IsString() {
		kind.value = d.Found.String()
	}
	if !j.live {
		kind.subject = j.subject
	}
	if j.kinds == nil {
		j.kinds, j.repeats = map[departureKind]int{}, map[int]*repeats{}
	}
	i, known := j.kinds[kind]
	switch {
	case known && i >= 0:
		if j.repeats[i] == nil {
			j.repeats[i] = &repeats{}
		}
		j.repeats[i].add(j.subject, j.found[i].Subject)
	case known || j.itemKinds >= kindsPerItem:
		j.omitted++
	default:
		j.itemKinds++
		j.kinds[kind] = j.report(d, pointer, exact)
	}
	return true
}

// locate sets the subject, and returns the pointer from it: an item of a list, a handshake's result, or the message.
func (j *shapeJudge) locate(d shape.Departure) (pointer string) {
	j.subject = j.m.answers + j.m.Method
	kind, isList := listOf(j.m.answers)
	switch {
	case isList && strings.HasPrefix(d.Path, itemPath(kind)):
		index, inside, _ := strings.Cut(d.Pointer[len(itemPath(kind))-1:], "/")
		if len(d.Item) != len(j.item) { // each runs to the end of the list
			n, _ := strconv.Atoi(index)
			j.item, j.itemSubject = d.Item, cmp.Or(j.truncate(d.Item.First(kind.KeyField).Text(), valueLength), unnamedItem(kind, j.itemsBefore+n))
			if !j.live {
				j.itemKinds = 0
			}
		}
		j.subject = j.itemSubject
		return strings.TrimSuffix("/"+inside, "/")
	case j.rule.Group == Handshake:
		j.subject = ""
		return strings.TrimPrefix(d.Pointer, "/result")
	case j.rule.Code == codeJSONRPCVersion || j.rule.Code == codeMalformed && j.m.IsResponse():
		j.subject = "" // one cause is behind the same fault in all replies
	}
	return d.Pointer
}

// report returns the index of the new finding, or -1 if there are too many.
func (j *shapeJudge) report(d shape.Departure, pointer string, exact bool) int {
	name := j.truncate(cmp.Or(strings.TrimPrefix(pointer, "/"), "The item"), valueLength)
	if strings.ContainsFunc(name, unicode.IsControl) {
		name = strconv.Quote(name)
	}
	detail, fix := j.describe(d, name)
	details := clients.Fault{Departure: d}
	if d.Problem == shape.Missing && len(j.m.Result) <= len("{ }") {
		details.Case = clients.EmptyResult
	}
	f := j.faultWith(details, "%s", detail)
	f.Pointer = j.truncate(pointer, valueLength)
	if !exact || d.Optional || d.Problem == shape.Unexpected {
		f.Fix = fix
	}
	switch {
	case d.Since != "":
		f.Status, f.ClientOnly = finding.Warn, true
		f.Detail += fmt.Sprintf(" The field is new in revision %s, but clients check it in every revision.", d.Since)
	case d.Problem == shape.Unexpected && d.Pointer != "/error" && d.Pointer != "/result":
		f.Status, f.ClientOnly = finding.Warn, true
	case isAdvice(d):
		f.Status, f.ClientOnly = finding.Warn, f.ClientOnly || d.Expected.Format == shape.DateTime
	}
	f.InvalidResult = transcript.RunsServerCode(j.m.answers) && strings.HasPrefix(d.Path, "/result") &&
		(d.Path == "/result" && d.Problem != shape.Unexpected || clients.Unreadable(j.rev.Stateless, f.Breaks))
	last := len(j.found) - 1
	if j.live && last >= kindsPerMessage && !breaksMore(*f, j.found[:last]) {
		j.found, j.omitted = j.found[:last], j.omitted+1
		return -1
	}
	return last
}

// isAdvice reports whether the specification only recommends what a value lacks.
func isAdvice(d shape.Departure) bool {
	if d.Cause != "" && d.Expected.Format != "" {
		return d.Expected.Format == shape.DateTime || d.Expected.Format == shape.URI && d.Field != "Resource.uri" ||
			d.Cause == shape.NoPadding || d.Cause == shape.WhiteSpace
	}
	return strings.HasPrefix(d.Path, "/result/_meta/") || strings.HasPrefix(d.Path, "/error/data")
}

// breaksMore reports whether a finding breaks a client that none of the others does.
func breaksMore(f finding.Finding, others []finding.Finding) bool {
	return slices.ContainsFunc(f.Breaks, func(b finding.Break) bool {
		return !slices.ContainsFunc(others, func(other finding.Finding) bool {
			known, ok := other.BreakFor(b.Client)
			return ok && !b.Worse(known)
		})
	})
}

// describe says what came, and what to send.
func (j *shapeJudge) describe(d shape.Departure, name string) (detail, fix string) {
	switch {
	case d.Problem == shape.TooNew && d.Found.Exists():
		return fmt.Sprintf("%s has the type %s, which exists only from revision %s.", name, j.show(d.Found), d.Expected.Since), tooNewFix
	case d.Problem == shape.TooNew:
		return fmt.Sprintf("%s has a form that exists only from revision %s.", name, d.Expected.Since), tooNewFix
	case d.Problem == shape.Notation:
		return fmt.Sprintf("%s is %s.", name, j.show(d.Found)), j.rule.Fix
	case d.Pointer == "/result" && d.Problem == shape.Unexpected:
		return "The response has both a result and an error.", "Send one of the two."
	case d.Pointer == "/error" && d.Problem == shape.Unexpected:
		return fmt.Sprintf("The response has \"error\": %s beside its result, which strict clients reject.", j.show(d.Found)), "Leave error out of a response that has a result."
	case d.Problem == shape.Unexpected:
		return fmt.Sprintf("The message has %s: %s beside its other members, which strict clients reject.", j.show(rawjson.String(name)), j.show(d.Found)),
			fmt.Sprintf("Leave %s out. Data of your own belongs in _meta.", name)
	}
	detail = fmt.Sprintf("%s is %s; expected %s", name, j.show(d.Found), d.Expected)
	if d.Cause != "" {
		detail += ", but " + d.Cause
	}
	if d.Optional && d.Problem == shape.Null {
		return detail + ".", fmt.Sprintf("Leave %s out when it has no value. Most serializers have an option to omit null.", name)
	}
	fix = fmt.Sprintf("Send %s as %s", name, d.Expected)
	if names := d.Expected.RequiredNames(); names != "" {
		fix += " with " + names
	}
	if d.Optional {
		fix += ", or leave it out"
	}
	return detail + ".", fix + "."
}

const tooNewFix = "Send only what the agreed revision has, or support the newer revision."
