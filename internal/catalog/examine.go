package catalog

import (
	"context"
	"errors"
	"fmt"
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

// examine fills in a command that was found, asking the most reliable source first.
func (c *Catalog) examine(ctx context.Context, d *draft, chain []string, depth Depth, allowExec bool) {
	links := scan.Resolver{}.Links(chain[0])
	header := inspect.ReadHeader(chain[0])
	d.Status, d.Path, d.Shadowed, d.Kind = Found, chain[0], chain[1:], kindOf(chain[0], header)
	if len(links) > 1 {
		d.Target = links[len(links)-1]
	}
	if depth == Existence {
		return
	}
	setIfEmpty(&d.Architecture, header.Architecture, header.Format+"-header", certain)
	setIfEmpty(&d.Interpreter, header.Interpreter, "shebang", certain)
	facts, err := cache.Memoize(c.cache, "file "+scan.FileKey(d.Path), factLife, func() (fileFacts, error) {
		facts, err := inspect.ReadFacts(links[0], header)
		return fileFacts{facts, (&manual.Reader{ManPath: c.settings.ManPath}).Read(links)}, err
	})
	if err != nil {
		d.hint(fmt.Sprintf("%s could not be read: %v.", d.Name, err))
	}
	setIfEmpty(&d.SHA256, facts.SHA256, "file", certain)
	if d.Kind != "shim" { // a shim's package is that of the version manager
		c.identify(d, links, facts)
	}
	if depth == Capability {
		d.Description = c.describe(d.Name, links, func() string { return facts.Page.Description })
		setListIfEmpty(&d.Subcommands, facts.Page.Subcommands, "man", 0.8)
		setListIfEmpty(&d.Flags, facts.Page.Flags, "man", 0.9)
	}

	needsHelp := depth == Capability && (d.Description == nil || d.Flags == nil && d.Subcommands == nil)
	if d.Version != nil && !needsHelp {
		return
	}
	switch refusal := c.settings.Policy.Refusal(links); {
	case allowExec && refusal != "":
		d.hint(fmt.Sprintf("%s was not run: %s.", d.Name, refusal))
	case allowExec:
		c.probe(ctx, d, needsHelp)
	case refusal == "":
		d.hint("Some fields are missing, as no file records them. Ask by name with allowExec: true to try --version and --help.")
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

// fileFacts are those that take a while to read.
type fileFacts struct {
	inspect.Facts
	Page manual.Manual
}

func (c *Catalog) identify(d *draft, links []string, facts fileFacts) {
	setIfEmpty(&d.Version, facts.Resource.Version, "pe-version-resource", certain)
	p := owner.ByLocation(links)
	setIfEmpty(&d.Package, p.Name, p.Manager, certain)
	setIfEmpty(&d.Version, p.Version, p.Manager, certain)
	setIfEmpty(&d.Version, facts.GoVersion, "go-buildinfo", certain)
	if d.Package == nil {
		p := c.dpkg.Owner(links)
		setIfEmpty(&d.Package, p.Name, p.Manager, certain)
		setIfEmpty(&d.Version, p.Version, p.Manager, 0.9) // a package may hold programs with versions of their own
	}
	setIfEmpty(&d.Package, facts.GoModule, "go-buildinfo", certain)
	setIfEmpty(&d.Version, facts.Page.Version, "man", 0.6)
}

// describe says in one line what an installed command is for.
func (c *Catalog) describe(name string, links []string, fromPage func() string) (description *Field[string]) {
	setIfEmpty(&description, fromPage(), "man", certain)
	if description != nil {
		return description
	}
	p := owner.ByLocation(links)
	setIfEmpty(&description, p.Description, p.Manager, 0.9)
	if tool := known.Named(name); tool != nil {
		setIfEmpty(&description, tool.Description, "catalog", 0.7) // another program may have the name
	}
	if description == nil && c.isWindows() {
		setIfEmpty(&description, inspect.ReadResource(links[0]).Description, "pe-version-resource", certain)
	}
	if description == nil {
		p := c.dpkg.Owner(links)
		setIfEmpty(&description, p.Description, p.Manager, 0.5) // of the package, not the command
	}
	return description
}

func (c *Catalog) probe(ctx context.Context, d *draft, needsHelp bool) {
	if d.Version == nil {
		out, ok := c.run(ctx, d, "--version")
		if !ok {
			return
		}
		if !out.Failed {
			setIfEmpty(&d.Version, manual.Version(out.Text), "probe", 0.8)
		}
		if d.Version == nil {
			d.hint(fmt.Sprintf("%s --version gave no version.", d.Name))
		}
	}
	if needsHelp {
		out, _ := c.run(ctx, d, "--help")
		help := manual.ParseHelp(d.Name, out.Text)
		if !out.Failed || len(help.Flags)+len(help.Subcommands) > 0 { // many programs exit with 2 after their help
			setIfEmpty(&d.Description, help.Description, "probe", 0.6)
		}
		setListIfEmpty(&d.Subcommands, help.Subcommands, "probe", 0.7)
		setListIfEmpty(&d.Flags, help.Flags, "probe", 0.8)
	}
}

func (c *Catalog) run(ctx context.Context, d *draft, flag string) (probe.Output, bool) {
	life := probeLife
	if d.Kind == "shim" {
		life = 0
	}
	out, err := memoizeRun(ctx, c, flag+" "+scan.FileKey(d.Path), life, func() (probe.Output, error) {
		ctx, cancel := context.WithTimeout(ctx, c.probeTimeout)
		defer cancel()
		return probe.Run(ctx, probe.Command{Path: d.Path, Args: []string{flag}, MaxOutput: maxProbeOutput, Stderr: true})
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		d.hint(fmt.Sprintf("%s %s timed out after %s and was killed.", d.Name, flag, c.probeTimeout))
	case err != nil:
		d.hint(fmt.Sprintf("%s %s could not be run: %v.", d.Name, flag, err))
	case out.Cut:
		d.hint(fmt.Sprintf("%s %s wrote more than %s and was killed; only the start was read.", d.Name, flag, limit.Bytes(maxProbeOutput)))
	}
	return out, err == nil
}
