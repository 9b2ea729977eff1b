package catalog

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"mcpscope/internal/catalog/cache"
	"mcpscope/internal/catalog/inspect"
	"mcpscope/internal/catalog/known"
	"mcpscope/internal/catalog/manual"
	"mcpscope/internal/catalog/owner"
	"mcpscope/internal/catalog/probe"
	"mcpscope/internal/catalog/scan"
	"mcpscope/internal/wire/limit"
)

const (
	maxProbeOutput = 64 << 10
	// A wrapper's answer can change while its file does not, so probes are not trusted for long.
	probeLife = 10 * time.Minute
	factLife  = 24 * time.Hour
)

// examine fills in a command that was found, asking the sources in falling order of trust.
func (c *Catalog) examine(ctx context.Context, f *finding, chain []string, depth Depth, allowExec bool) {
	links := scan.Links(chain[0])
	header := inspect.ReadHeader(chain[0])
	f.Status, f.Path, f.Shadowed, f.Kind = Found, chain[0], chain[1:], kindOf(chain[0], header)
	if len(links) > 1 {
		f.Target = links[len(links)-1]
	}
	if depth == Existence {
		return
	}
	offer(&f.Architecture, header.Architecture, header.Format+"-header", certain)
	offer(&f.Interpreter, header.Interpreter, "shebang", certain)
	facts, err := cache.Remember(c.cache, "file "+stamp(f.Path), factLife, func() (fileFacts, error) { return c.readFacts(links, header) })
	if err != nil {
		f.hint(fmt.Sprintf("%s could not be read: %v.", f.Name, err))
	}
	offer(&f.SHA256, facts.SHA256, "file", certain)
	if f.Kind != "shim" { // whose records are those of the version manager
		c.identify(f, links, facts)
	}
	if depth == Capability {
		f.Description = c.describe(f.Name, links, func() string { return facts.Page.Description })
		offerList(&f.Subcommands, facts.Page.Subcommands, "man", 0.8)
		offerList(&f.Flags, facts.Page.Flags, "man", 0.9)
	}

	needsHelp := depth == Capability && (f.Description == nil || f.Flags == nil && f.Subcommands == nil)
	if f.Version != nil && !needsHelp {
		return
	}
	refusal := c.settings.Policy.Refusal(links)
	switch {
	case allowExec && refusal != "":
		f.hint(fmt.Sprintf("%s was not run: %s.", f.Name, refusal))
	case allowExec:
		c.probe(ctx, f, needsHelp)
	case refusal == "":
		f.hint("Some fields are missing, as no file records them. Ask by name with allowExec: true to try --version and --help.")
	}
}

func kindOf(path string, header inspect.Header) string {
	switch {
	case filepath.Base(filepath.Dir(path)) == "shims":
		return "shim"
	case header.Format == "script":
		return "script"
	case header.Format != "":
		return "binary"
	}
	return "other"
}

// stamp changes when the file that a path leads to does.
func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return path
	}
	return fmt.Sprintf("%s %d %d %s", path, info.Size(), info.ModTime().UnixNano(), scan.ChangeMark(info))
}

// fileFacts are those that take a while to read.
type fileFacts struct {
	SHA256              string
	GoModule, GoVersion string
	Resource            inspect.Resource
	Page                manual.Manual
}

func (c *Catalog) readFacts(links []string, header inspect.Header) (facts fileFacts, err error) {
	facts.Page = (&manual.Reader{ManPath: c.settings.ManPath}).Read(links)
	if header.Architecture != "" {
		facts.GoModule, facts.GoVersion = inspect.GoBuild(links[0])
	}
	if header.Format == "pe" {
		facts.Resource = inspect.ReadResource(links[0])
	}
	facts.SHA256, err = inspect.SHA256(links[0])
	return facts, err
}

func (c *Catalog) identify(f *finding, links []string, facts fileFacts) {
	offer(&f.Version, facts.Resource.Version, "pe-version-resource", certain)
	if p, ok := owner.Beside(links); ok {
		offer(&f.Package, p.Name, p.Manager, certain)
		offer(&f.Version, p.Version, p.Manager, certain)
	}
	offer(&f.Version, facts.GoVersion, "go-buildinfo", certain)
	if f.Package == nil {
		if p, ok := c.dpkg.Owner(links); ok {
			offer(&f.Package, p.Name, p.Manager, certain)
			offer(&f.Version, p.Version, p.Manager, 0.9) // a package may hold programs with versions of their own
		}
	}
	offer(&f.Package, facts.GoModule, "go-buildinfo", certain)
	offer(&f.Version, facts.Page.Version, "man", 0.6)
}

// describe says in one line what an installed command is for.
func (c *Catalog) describe(name string, links []string, fromPage func() string) (description *Field[string]) {
	offer(&description, fromPage(), "man", certain)
	if description != nil {
		return description
	}
	if p, ok := owner.Beside(links); ok {
		offer(&description, p.Description, p.Manager, 0.9)
	}
	tool := known.Named(name)
	if tool != nil {
		offer(&description, tool.Description, "catalog", 0.7) // another program may have the name
	}
	if description == nil && c.isWindows() {
		offer(&description, inspect.ReadResource(links[0]).Description, "pe-version-resource", certain)
	}
	if description == nil {
		p, _ := c.dpkg.Owner(links)
		offer(&description, p.Description, p.Manager, 0.5) // of the package, not the command
	}
	return description
}

func (c *Catalog) probe(ctx context.Context, f *finding, needsHelp bool) {
	if f.Version == nil {
		out, ok := c.run(ctx, f, "--version")
		if !ok {
			return
		}
		if !out.Failed {
			offer(&f.Version, manual.Version(out.Text), "probe", 0.8)
		}
		if f.Version == nil {
			f.hint(fmt.Sprintf("%s --version gave no version.", f.Name))
		}
	}
	if needsHelp {
		out, _ := c.run(ctx, f, "--help")
		help := manual.ParseHelp(f.Name, out.Text)
		if !out.Failed || len(help.Flags)+len(help.Subcommands) > 0 { // many programs exit with 2 after their help
			offer(&f.Description, help.Description, "probe", 0.6)
		}
		offerList(&f.Subcommands, help.Subcommands, "probe", 0.7)
		offerList(&f.Flags, help.Flags, "probe", 0.8)
	}
}

func (c *Catalog) run(ctx context.Context, f *finding, flag string) (probe.Output, bool) {
	life := probeLife
	if f.Kind == "shim" {
		life = 0
	}
	out, err := cache.Remember(c.cache, flag+" "+stamp(f.Path), life, func() (probe.Output, error) {
		done, err := c.takeTurn(ctx)
		if err != nil {
			return probe.Output{}, err
		}
		defer done()
		ctx, cancel := context.WithTimeout(ctx, c.probeTimeout)
		defer cancel()
		return probe.Run(ctx, probe.Command{Path: f.Path, Args: []string{flag}, MaxOutput: maxProbeOutput, Stderr: true})
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		f.hint(fmt.Sprintf("%s %s timed out after %s and was killed.", f.Name, flag, c.probeTimeout))
	case err != nil:
		f.hint(fmt.Sprintf("%s %s could not be run: %v.", f.Name, flag, err))
	case out.Cut:
		f.hint(fmt.Sprintf("%s %s wrote more than %s and was killed; only the start was read.", f.Name, flag, limit.Bytes(maxProbeOutput)))
	}
	return out, err == nil
}
