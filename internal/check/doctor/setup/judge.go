package setup

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"mcpscope/internal/check/clients"
	"mcpscope/internal/check/doctor/cause"
	"mcpscope/internal/config/serverlist"
	"mcpscope/internal/finding"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/rawjson"
)

// Reading is what the clients will make of their config files.
type Reading struct {
	Files    []string // those that were read
	Searched []string // where files were looked for
	Entries  int
	// Findings have a pass for each sound entry. Their secrets are masked.
	Findings []finding.Finding
}

// Read judges a file, or with "" the files of the installed clients. It starts nothing.
func Read(path string, named clients.Selection) (r Reading, err error) {
	var files []*file
	if path == "" {
		files, r.Searched = installed(named)
	} else {
		f, err := chosen(path, named)
		if err != nil {
			return r, err
		}
		files = []*file{f}
	}
	for _, f := range files {
		findings, entries := f.judge("")
		r.Files, r.Findings, r.Entries = append(r.Files, shown(f.Path)), append(r.Findings, findings...), r.Entries+entries
	}
	r.Findings = append(r.Findings, hiddenNames(files)...)
	if len(r.Findings) == 0 {
		r.Findings = append(r.Findings, noEntries.Finding(nil, "The servers of a project are read only in that project's folder."))
	}
	for i, path := range r.Searched {
		r.Searched[i] = shown(path)
	}
	return r, nil
}

// judge returns the findings about the file and its entries, or with a name about that entry alone.
func (f *file) judge(name string) (findings []finding.Finding, entries int) {
	if f.readers == nil {
		return f.judgeAsOurs(name)
	}
	secrets, counted := &redact.Secrets{}, map[string]bool{}
	for _, c := range f.readers {
		found := f.judgeForm(c)
		for _, e := range f.entries(c) {
			if name == "" || name == e.name {
				e.learnSecrets(secrets)
				found, counted[e.subject()] = append(found, e.judge()...), true
			}
		}
		for _, one := range found {
			if one.Status == finding.Fail {
				one.Breaks = []finding.Break{c.breaks()}
			}
			one.Group, one.Spec, one.Remedy = cause.Config, c.Source, finding.Remedy{}
			findings = merge(findings, one)
		}
	}
	return finding.Masked(f.weigh(findings), secrets.Text), len(counted)
}

// merge keeps one finding for a fault that several clients have.
func merge(findings []finding.Finding, f finding.Finding) []finding.Finding {
	i := slices.IndexFunc(findings, func(old finding.Finding) bool { return old.Key() == f.Key() })
	if i < 0 {
		return append(findings, f)
	}
	findings[i].AddBreaks(f.Breaks)
	if f.Status == finding.Fail {
		findings[i].Status = finding.Fail
	}
	return findings
}

// weigh leaves an entry its pass only if nothing fails. In a file whose client is not known, a fault fails only if it stops most of them.
func (f *file) weigh(findings []finding.Finding) []finding.Finding {
	broken := map[string]bool{}
	for i := range findings {
		one := &findings[i]
		broken[one.Subject] = broken[one.Subject] || one.Status == finding.Fail
		if f.guessed && one.Status == finding.Fail && 2*len(one.Breaks) <= len(f.readers) {
			one.Status = finding.Warn
		}
	}
	return slices.DeleteFunc(findings, func(one finding.Finding) bool {
		return one.Status == finding.Pass && (broken[one.Subject] || broken[shown(f.Path)])
	})
}

// judgeForm finds what keeps a client from reading the file at all.
func (f *file) judgeForm(c *client) []finding.Finding {
	var found finding.Finding
	switch {
	case f.Fault != nil:
		found = fileUnreadable.Finding(nil, "%v", f.Fault)
	case f.ignored:
		found = misplaced.Finding(nil, "%s does not read servers from this file.", c.title())
		found.Fix = "Move them to " + english.WordSeries(c.files, "or") + "."
	case f.UTF16 || f.ByteOrderMark && c.folder == rootFolder:
		found = fileUnreadable.Finding(nil, "The file begins with a byte order mark, which the JSON parser of %s refuses.", c.title())
		found.Fix = "Save it as UTF-8 without a byte order mark."
	case f.Blank() && c.folder == rootFolder:
		found = fileUnreadable.Finding(nil, "The file is empty, which the JSON parser of %s refuses.", c.title())
		found.Fix = `Write {"mcpServers": {}} into it.`
	case f.CommentLine > 0 && !c.comments:
		found = fileUnreadable.Finding(nil, "Line %d has a comment, and %s reads only plain JSON.", f.CommentLine, c.title())
		found.Fix = "Remove the comments."
	case f.TrailingCommaLine > 0 && !c.trailingCommas:
		found = fileUnreadable.Finding(nil, "Line %d has a comma before a closing bracket, and %s does not allow that.", f.TrailingCommaLine, c.title())
		found.Fix = "Remove the comma."
	case len(f.Lines(c.container)) > 1:
		found = nameRepeated.Finding(nil, "%q is on lines %s. Only the last counts, so the servers in the others are lost.", c.container, series(f.Lines(c.container)))
		found.Fix = "Put all servers into one."
	case f.Root.Get(c.container).Exists() && !f.Root.Get(c.container).IsObject():
		found = entryInvalid.Finding(nil, "%q must be an object with an entry for each server's name.", c.container)
	default:
		return f.misplacedEntries(c)
	}
	found.Subject = shown(f.Path)
	return []finding.Finding{found}
}

func series(lines []int) string {
	var words []string
	for _, line := range lines {
		words = append(words, fmt.Sprint(line))
	}
	return english.WordSeries(words, "and")
}

func looksLikeEntry(v rawjson.Value) bool {
	return v.Get("command").IsString() || v.Get("url").IsString() && (v.Len() == 1 || v.Get("type").Exists() || v.Get("headers").Exists())
}

// misplacedEntries finds the entries at the top of a file, and those in another client's container.
func (f *file) misplacedEntries(c *client) (findings []finding.Finding) {
	report := func(where string, keys ...string) {
		found := misplaced.Finding(nil, "It is %s, and %s reads only %q.", where, c.title(), c.container)
		found.Subject, found.Fix = f.subject(keys...), fmt.Sprintf("Move it into %q.", c.container)
		findings = append(findings, found)
	}
	for key, value := range f.Root.Members() {
		plain := strings.NewReplacer("_", "", "-", "", ".", "").Replace(strings.ToLower(key))
		switch {
		case key == c.container:
		case looksLikeEntry(value) && c.name != "claude-code": // whose plugins may leave the container out
			report("at the top of the file", key)
		case slices.Contains([]string{"mcpservers", "mcpserver", "servers", "mcp"}, plain):
			for name, inner := range value.Members() {
				if looksLikeEntry(inner) {
					report(fmt.Sprintf("under %q", key), key, name)
				}
			}
		}
	}
	return findings
}

// subject names an entry by its name and its place.
func (f *file) subject(keys ...string) string {
	place := shown(f.Path)
	if line := f.Line(keys...); line > 0 {
		place += fmt.Sprintf(":%d", line)
	}
	return keys[len(keys)-1] + " in " + place
}

// entries returns those that a client reads, the ones that win last.
func (f *file) entries(c *client) (entries []*entry) {
	if f.ignored {
		return nil
	}
	add := func(project string, keys ...string) {
		container := f.Root
		for _, key := range keys {
			container = container.Get(key)
		}
		for name, value := range container.Members() {
			e := &entry{file: f, client: c, name: name, keys: append(slices.Clip(keys), name), value: value, project: project}
			entries = append(slices.DeleteFunc(entries, func(old *entry) bool { return slices.Equal(old.keys, e.keys) }), e)
		}
	}
	add(f.project, c.container)
	here, _ := os.Getwd()
	if key := f.ProjectKey(here); key != "" && c.name == "claude-code" {
		add(key, "projects", key, c.container)
	}
	return entries
}

// hiddenNames finds the names that one client has in several places, with different entries.
func hiddenNames(files []*file) (findings []finding.Finding) {
	type key struct{ client, name string }
	winners := map[key]*entry{}
	for _, f := range files {
		for _, c := range f.readers {
			for _, e := range f.entries(c) {
				hidden := winners[key{c.name, e.name}]
				// What Claude Code keeps for one project wins over that project's own file.
				if hidden != nil && hidden.keys[0] == "projects" {
					hidden, e = e, hidden
				}
				winners[key{c.name, e.name}] = e
				if hidden != nil && hidden.value.Compact().String() != e.value.Compact().String() {
					found := nameHidden.Finding(nil, "Here, %s uses %s instead.", c.title(), e.subject())
					found.Subject, found.Spec = hidden.subject(), c.Source
					findings = append(findings, found)
				}
			}
		}
	}
	return findings
}

// judgeAsOurs takes a file of our own, or of a client of which nothing is known. It is judged as we read it.
func (f *file) judgeAsOurs(name string) (findings []finding.Finding, entries int) {
	var servers []serverlist.Server
	err := f.Fault
	if err == nil {
		servers, err = f.Servers()
	}
	if err != nil {
		found := fileUnreadable.Finding(nil, "%s", redact.Text(err.Error()))
		found.Subject = shown(f.Path)
		return []finding.Finding{found}, 0
	}
	for _, s := range servers {
		if name == "" {
			findings, entries = append(findings, judgeServer(s)), entries+1
		}
	}
	return findings, entries
}
