package app

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"mcpscope/internal/wire/rawjson"
)

// Field is a member of _meta.ui.csp.
type Field string

const (
	ConnectDomains  Field = "connectDomains"
	ResourceDomains Field = "resourceDomains"
	FrameDomains    Field = "frameDomains"
	BaseURIDomains  Field = "baseUriDomains"
)

// Fields returns them all.
func Fields() []Field { return []Field{ConnectDomains, ResourceDomains, FrameDomains, BaseURIDomains} }

// directive is one part of the header.
type directive struct {
	name   string
	always string // what it allows whatever was declared
	field  Field  // that adds to it
}

// directives are the specification's, with form-action, which default-src does not cover. 'report-sample' allows nothing:
// it has the browser say what a blocked eval was given.
var directives = []directive{
	{"default-src", "", ""},
	{"script-src", "'self' 'unsafe-inline' 'report-sample'", ResourceDomains},
	{"style-src", "'self' 'unsafe-inline'", ResourceDomains},
	{"img-src", "'self' data:", ResourceDomains},
	{"media-src", "'self' data:", ResourceDomains},
	{"font-src", "", ResourceDomains},
	{"connect-src", "", ConnectDomains},
	{"frame-src", "", FrameDomains},
	{"base-uri", "'self'", BaseURIDomains},
	{"object-src", "", ""},
	{"form-action", "", ""},
}

// FieldOf returns the member that adds to a directive, as a browser names it in a violation, or "" if none does.
func FieldOf(name string) Field {
	name = strings.TrimSuffix(strings.TrimSuffix(name, "-elem"), "-attr")
	if name == "worker-src" {
		name = "script-src"
	}
	for _, d := range directives {
		if d.name == name {
			return d.field
		}
	}
	return ""
}

// Policy is the sources that an app has declared.
type Policy map[Field][]Source

// Refusal is a part of _meta.ui.csp that was left out.
type Refusal struct {
	Pointer string // from csp
	Value   rawjson.Value
	Why     string // a clause about the value
}

// maxSources bounds one list, so that the header stays within what browsers and proxies take.
const maxSources = 100

// ReadPolicy reads _meta.ui.csp, which may be absent. It does not look at members with other names.
func ReadPolicy(csp rawjson.Value) (Policy, []Refusal) {
	policy := Policy{}
	if csp.Exists() && !csp.IsObject() && !csp.IsNull() {
		return policy, []Refusal{{"", csp, "is not an object"}}
	}
	var refusals []Refusal
	for _, field := range Fields() {
		list, pointer := csp.Get(string(field)), "/"+string(field)
		if list.Exists() && !list.IsArray() && !list.IsNull() {
			refusals = append(refusals, Refusal{pointer, list, "is not an array"})
		}
		i := 0
		for entry := range list.Elements() {
			if i == maxSources {
				refusals = append(refusals, Refusal{pointer, entry, fmt.Sprintf("and all after it are past the limit of %d entries", maxSources)})
				break
			}
			source, err := ParseSource(entry.Text())
			if err == nil {
				policy[field] = append(policy[field], source)
			} else {
				refusals = append(refusals, Refusal{pointer + "/" + strconv.Itoa(i), entry, err.Error()})
			}
			i++
		}
	}
	return policy, refusals
}

// Without returns the policy less the sources that match, and those sources.
func (p Policy) Without(matches func(Source) bool) (kept, removed Policy) {
	kept, removed = Policy{}, Policy{}
	for field, sources := range p {
		for _, s := range sources {
			if matches(s) {
				removed[field] = append(removed[field], s)
			} else {
				kept[field] = append(kept[field], s)
			}
		}
	}
	return kept, removed
}

// Allows reports whether a field has a source for u.
func (p Policy) Allows(field Field, u *url.URL) bool {
	return slices.ContainsFunc(p[field], func(s Source) bool { return s.Allows(u) })
}

// Texts returns a field's sources as they were declared.
func (p Policy) Texts(field Field) (texts []string) {
	for _, s := range p[field] {
		texts = append(texts, s.Text)
	}
	return texts
}

// JSON returns the policy in the form of _meta.ui.csp.
func (p Policy) JSON() rawjson.Value {
	csp := rawjson.Object()
	for _, field := range slices.Sorted(maps.Keys(p)) {
		csp = csp.With(string(field), rawjson.Strings(p.Texts(field)))
	}
	return csp
}

// Header returns the value of Content-Security-Policy.
func (p Policy) Header() string {
	var parts []string
	for _, d := range directives {
		sources := append(strings.Fields(d.always), p.Texts(d.field)...)
		if len(sources) == 0 {
			sources = []string{"'none'"}
		}
		parts = append(parts, d.name+" "+strings.Join(sources, " "))
	}
	return strings.Join(parts, "; ")
}
