package connect

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mcpscope/internal/mcp"
	"mcpscope/internal/system/process"
	"mcpscope/internal/target"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// OtherClient is how a recorded client began, so that a connection can begin in the same way.
type OtherClient struct {
	Info         rawjson.Value `json:"info,omitempty"`
	Capabilities rawjson.Value `json:"capabilities,omitempty"`
	Revision     string        `json:"revision,omitempty"` // the one that it asked for
	// Variables are the names of those that its process had, and Path the folders of its PATH. The values are ours.
	Variables []string `json:"variables,omitempty"`
	Path      []string `json:"path,omitempty"`
}

func (o *OtherClient) apply(opts *mcp.Options) {
	opts.ClientInfo, opts.Advertise = o.Info, o.Capabilities
	if _, known := revision.Lookup(o.Revision); known {
		opts.Revision = cmp.Or(opts.Revision, o.Revision)
	}
	if o.Variables != nil {
		pairs := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !slices.Contains(o.Variables, nameOf(pair)) })
		opts.Target.Inherited = process.NewEnvironment(pairs).With(map[string]string{"PATH": o.searched()}).Pairs
	}
}

func (o *OtherClient) searched() string { return strings.Join(o.Path, string(filepath.ListSeparator)) }

func nameOf(pair string) string {
	name, _, _ := strings.Cut(pair, "=")
	return name
}

// Difference is one way in which another client begins differently.
type Difference struct{ What, Theirs, Ours string }

// Differences compares the client with the console's own connection to a target.
func (o *OtherClient) Differences(t target.Target) (all []Difference) {
	add := func(what, theirs, ours string) {
		if theirs != ours {
			all = append(all, Difference{what, cmp.Or(theirs, "none"), cmp.Or(ours, "none")})
		}
	}
	info, capabilities := mcp.Introduction()
	named := func(info rawjson.Value) string {
		return strings.TrimSpace(info.Get("name").Text() + " " + info.Get("version").Text())
	}
	add("Name", named(o.Info), named(info))
	add("Revision asked for", o.Revision, revision.Latest().Name+", then "+revision.LatestWithHandshake().Name)
	add("Capabilities", o.Capabilities.Compact().String(), capabilities.String())
	if agent := t.Header.Get("User-Agent"); agent != "" {
		add("User-Agent", agent, strings.Replace(named(info), " ", "/", 1))
	}
	if o.Variables == nil || len(t.Command) == 0 {
		return all
	}
	here, _ := os.Getwd()
	add("Working folder", t.Dir, here)
	add("Program", process.Find(t.Command[0], t.Dir, o.searched()), process.Find(t.Command[0], "", os.Getenv("PATH")))
	add("PATH", o.searched(), os.Getenv("PATH"))
	var ours []string
	for _, pair := range process.NewEnvironment(os.Environ()).Without("MCPSCOPE_").Pairs {
		ours = append(ours, nameOf(pair))
	}
	add("Variables that the other lacks", onlyIn(o.Variables, ours), onlyIn(ours, o.Variables))
	return all
}

func onlyIn(these, others []string) string {
	only := slices.DeleteFunc(slices.Clone(these), func(name string) bool { return slices.Contains(others, name) })
	slices.Sort(only)
	return strings.Join(only, ", ")
}
