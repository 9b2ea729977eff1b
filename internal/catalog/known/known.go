// Package known is the bundled catalog: well-known tools, what they are for and how to install them.
package known

import (
	_ "embed"
	"path"
	"strings"
	"sync"
)

//go:embed tools.txt
var table string

// Tool is one well-known command.
type Tool struct {
	Names       []string // the usual name, then those that some systems use for it
	Description string
	Keywords    string
	Packages    []Package // the one with the best-known name first
}

// Package is a tool's id with one manager.
type Package struct{ Manager, ID string }

// Name returns the tool's usual command.
func (t *Tool) Name() string { return t.Names[0] }

// PackageName returns the name that the tool is mostly packaged under, or "" if it has no package.
func (t *Tool) PackageName() string {
	if len(t.Packages) == 0 {
		return ""
	}
	return t.Packages[0].Name()
}

// Name returns the id without its tap or bucket.
func (p Package) Name() string {
	if p.Manager == "npm" {
		return p.ID
	}
	return path.Base(p.ID)
}

// Command returns the line that would install the package.
func (p Package) Command() string {
	switch p.Manager {
	case "apt":
		return "sudo apt install " + p.ID
	case "winget":
		return "winget install --exact --id " + p.ID
	case "npm":
		return "npm install --global " + p.ID
	}
	return p.Manager + " install " + p.ID
}

// Named returns the tool with a command of this name, or nil.
func Named(name string) *Tool { return byName()[name] }

// All returns the tools, which must not be changed.
var All = sync.OnceValue(func() (tools []*Tool) {
	for line := range strings.Lines(table) {
		columns := strings.Split(line, "|")
		if line[0] == '#' || len(columns) != 4 {
			continue
		}
		tool := &Tool{Names: strings.Fields(columns[0]), Description: strings.TrimSpace(columns[1]), Keywords: strings.TrimSpace(columns[2])}
		for pair := range strings.FieldsSeq(columns[3]) {
			manager, id, _ := strings.Cut(pair, "=")
			tool.Packages = append(tool.Packages, Package{manager, id})
		}
		tools = append(tools, tool)
	}
	return tools
})

var byName = sync.OnceValue(func() map[string]*Tool {
	tools := map[string]*Tool{}
	for _, tool := range All() {
		for _, name := range tool.Names {
			tools[name] = tool
		}
	}
	return tools
})
