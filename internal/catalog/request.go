package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const (
	maxNames      = 5000
	maxNameBytes  = 255
	maxQueryBytes = 2000
)

// Depth is how much to find out. Each includes the one before it.
type Depth string

const (
	Existence  Depth = "existence"
	Identity   Depth = "identity"
	Capability Depth = "capability"
)

// Scope is which tools to consider.
type Scope string

const (
	Installed   Scope = "installed"
	Installable Scope = "installable" // in the bundled catalog, and not installed
	Both        Scope = "both"
)

// Request asks about names, or for a query, or with neither for a page of the list.
type Request struct {
	Names     []string
	Query     string
	Cursor    string
	Depth     Depth
	Scope     Scope
	AllowExec bool
	// Rerank, if set, returns the names of the candidates that suit the query, the best first.
	Rerank func(ctx context.Context, query string, candidates []Candidate) ([]string, error)
}

// Candidate is a tool that a query's words matched.
type Candidate struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// check also fills in the defaults, except the scope when there is a cursor, which has its own.
func (r *Request) check(windows bool) error {
	r.Query, r.Depth = strings.TrimSpace(r.Query), cmp.Or(r.Depth, Existence)
	// Some models fill in every parameter, with "" for those that they do not mean.
	if len(r.Names) == 1 && r.Names[0] == "" && r.Query+r.Cursor != "" {
		r.Names = nil
	}
	if r.Cursor == "" {
		r.Scope = cmp.Or(r.Scope, Installed)
	}
	switch {
	case r.Depth != Existence && r.Depth != Identity && r.Depth != Capability:
		return fmt.Errorf("depth is %.40q, but must be existence, identity or capability", r.Depth)
	case r.Scope != "" && r.Scope != Installed && r.Scope != Installable && r.Scope != Both:
		return fmt.Errorf("scope is %.40q, but must be installed, installable or both", r.Scope)
	case len(r.Names) > 0 && r.Query != "":
		return errors.New("give name or query, not both")
	case r.Cursor != "" && (len(r.Names) > 0 || r.Query != ""):
		return errors.New("cursor continues a listing, so it cannot go with name or query")
	case len(r.Names) > maxNames:
		return fmt.Errorf("name lists %d commands, and the limit is %d", len(r.Names), maxNames)
	case len(r.Query) > maxQueryBytes:
		return fmt.Errorf("query has %d bytes, and the limit is %d", len(r.Query), maxQueryBytes)
	}
	for _, name := range r.Names {
		if fault := whyInvalidName(name, windows); fault != "" {
			return fmt.Errorf(`name %.80q %s; give the bare name of a command, such as "git"`, name, fault)
		}
	}
	return nil
}

func whyInvalidName(name string, windows bool) string {
	switch {
	case strings.TrimSpace(name) == "":
		return "is empty"
	case strings.ContainsAny(name, `/\`) || name == "." || name == ".." || windows && strings.Contains(name, ":"):
		return "is a path"
	case name[0] == '-':
		return "is a flag"
	case strings.ContainsFunc(name, unicode.IsControl):
		return "has a control character"
	case len(name) > maxNameBytes:
		return "is longer than a file's name can be"
	}
	return ""
}
