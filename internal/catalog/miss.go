package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"mcpscope/internal/catalog/known"
	"mcpscope/internal/catalog/manual"
	"mcpscope/internal/catalog/online"
	"mcpscope/internal/catalog/probe"
	"mcpscope/internal/catalog/scan"
	"mcpscope/internal/text/suggest"
)

const (
	maxSuggestions = 5
	onlineLife     = 6 * time.Hour
	// A name this long that is one edit away from a well-known tool is a typing error. It is not looked
	// up online, since a package with such a name may be malicious (typosquatting).
	surelyMistyped = 7
)

// shellBuiltins are run by the shell itself, and mostly have no file.
const shellBuiltins = "alias bg cd command declare eval exec exit export fg history jobs popd pushd read set source trap type ulimit umask unset wait"

func (c *Catalog) explainMiss(ctx context.Context, name string, d *draft) {
	installed := c.Installed()
	for _, note := range c.settings.Path.Unrunnable(name) {
		d.hint(note + ".")
	}
	d.DidYouMean, d.Install = suggestions(installed, name), []Advice{}
	if tool := known.Named(name); tool != nil {
		setIfEmpty(&d.Description, tool.Description, "catalog", certain)
		if other := installedAs(installed, tool); other != "" {
			d.hint(fmt.Sprintf("%s is installed under the name %s.", name, other))
		}
		d.Install = append(d.Install, c.catalogAdvice(name)...)
		return
	}
	if slices.Contains(strings.Fields(shellBuiltins), name) {
		d.hint(name + " is built into the shell, and is not a file.")
		return
	}
	for _, s := range d.DidYouMean {
		if known.Named(s.Name) == nil || s.Distance > 1 || s.Distance == 1 && len(name) < surelyMistyped {
			continue
		}
		if !s.Installed {
			for _, advice := range c.catalogAdvice(s.Name) {
				advice.Provides, advice.Confidence = s.Name, []float64{0.9, 0.6}[s.Distance]
				d.Install = append(d.Install, advice)
			}
		}
		return
	}
	c.searchOnline(ctx, name, d)
}

// suggestions compares a name with those of installed commands, well-known tools and their packages.
func suggestions(installed *scan.Snapshot, name string) []Suggestion {
	typed := []rune(strings.ToLower(name))
	most := min(max(1, len(typed)/3), 3)
	distanceTo := func(other string) int {
		if gap := utf8.RuneCountInString(other) - len(typed); gap > most || -gap > most {
			return most + 1
		}
		return suggest.Distance(typed, []rune(strings.ToLower(other)))
	}
	found := []Suggestion{}
	for _, tool := range known.All() {
		distance := most + 1
		for _, other := range tool.Names {
			distance = min(distance, distanceTo(other))
		}
		for _, p := range tool.Packages {
			distance = min(distance, distanceTo(p.Name()))
		}
		here := installedAs(installed, tool)
		if command := cmp.Or(here, tool.Name()); distance <= most && command != name {
			found = append(found, Suggestion{command, tool.PackageName(), distance, here != ""})
		}
	}
	for _, other := range installed.Names {
		distance := distanceTo(other)
		if distance <= most && other != name && !slices.ContainsFunc(found, func(s Suggestion) bool { return s.Name == other }) {
			found = append(found, Suggestion{Name: other, Distance: distance, Installed: true})
		}
	}
	slices.SortStableFunc(found, func(a, b Suggestion) int {
		return cmp.Or(a.Distance-b.Distance, trueFirst(a.Installed, b.Installed))
	})
	return found[:min(len(found), maxSuggestions)]
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// catalogAdvice puts first the managers that this machine has.
func (c *Catalog) catalogAdvice(name string) (all []Advice) {
	tool := known.Named(name)
	if tool == nil {
		return nil
	}
	for _, p := range tool.Packages {
		all = append(all, Advice{Manager: p.Manager, ID: p.ID, Command: p.Command(), Source: "catalog"})
	}
	here := c.Installed().Chains
	slices.SortStableFunc(all, func(a, b Advice) int { return trueFirst(here[a.Manager] != nil, here[b.Manager] != nil) })
	return all
}

func (c *Catalog) searchOnline(ctx context.Context, name string, d *draft) {
	if !c.settings.Online || c.settings.Policy.Mode == probe.Never || !online.IsPackageName(name) {
		return
	}
	for _, manager := range online.Managers(c.isWindows()) {
		program := c.managerProgram(manager.Name)
		if program == "" {
			continue
		}
		offers, err := memoizeRun(ctx, c, "online "+program+" "+name, onlineLife, func() ([]online.Offer, error) {
			return manager.Search(ctx, program, name)
		})
		if errors.Is(err, context.DeadlineExceeded) {
			d.hint(fmt.Sprintf("%s gave no answer within %s (CLICATALOG_ONLINE_INSTALL_TIMEOUT_MS).", manager.Name, c.settings.OnlineTimeout))
		} else if err != nil {
			d.hint(fmt.Sprintf("%s could not be asked: %v.", manager.Name, err))
		}
		for _, o := range offers {
			d.Install = append(d.Install, Advice{
				Manager: manager.Name, ID: o.ID, Command: known.Package{Manager: manager.Name, ID: o.ID}.Command(),
				Source: "online", Confidence: o.Confidence, Description: manual.Line(o.Description),
			})
			d.hint("Anyone can publish the packages found online. Check one before installing it.")
		}
	}
}

// managerProgram skips relative folders: a manager runs without allowExec, and the current
// folder may be untrusted.
func (c *Catalog) managerProgram(name string) string {
	path := c.settings.Path
	path.Folders = slices.DeleteFunc(slices.Concat(path.Folders, c.settings.ProcessPath), func(folder string) bool {
		return !filepath.IsAbs(folder) && !strings.HasPrefix(folder, "~/")
	})
	if chain := path.Finder()(name); len(chain) > 0 && !c.settings.Policy.Denies(name) {
		return chain[0]
	}
	return ""
}
