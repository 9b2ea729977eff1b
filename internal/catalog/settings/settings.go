// Package settings reads the catalog's CLICATALOG_ variables.
package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"mcpscope/internal/catalog/probe"
	"mcpscope/internal/catalog/scan"
	"mcpscope/internal/text/suggest"
)

const prefix = "CLICATALOG_"

// Settings are what the variables say, with the defaults filled in.
type Settings struct {
	Path          scan.Path // where commands are looked for; Extensions is PATHEXT on Windows, and nil elsewhere
	ProcessPath   []string  // the process's own PATH, scanned or not
	ManPath       []string
	Policy        probe.Policy
	Online        bool
	OnlineTimeout time.Duration
	PageSize      int
	CachePath     string   // "" keeps the cache in memory
	Warnings      []string // about unknown variables
}

// Read takes an environment in the form of os.Environ. An empty variable counts as unset.
// The error names every variable that is wrong.
func Read(environ []string, windows bool) (Settings, error) {
	r := reader{values: map[string]string{}}
	for _, pair := range environ {
		key, value, _ := strings.Cut(pair, "=")
		if windows {
			key = strings.ToUpper(key)
		}
		r.values[key] = value
	}
	s := Settings{
		ProcessPath: filepath.SplitList(r.values["PATH"]),
		ManPath:     slices.DeleteFunc(filepath.SplitList(r.values["MANPATH"]), isEmpty),
		Path:        scan.Path{Folders: r.paths("INCLUDE_PATHS"), Excluded: r.paths("EXCLUDE_PATHS")},
		Policy: probe.Policy{
			Mode:    r.mode("EXECUTION_POLICY"),
			Allowed: r.names("EXEC_ALLOWLIST"),
			Denied:  r.names("EXEC_DENYLIST"),
		},
		Online:        r.toggle("ONLINE_INSTALL_SEARCH", true),
		OnlineTimeout: time.Duration(r.number("ONLINE_INSTALL_TIMEOUT_MS", 10_000, 600_000)) * time.Millisecond,
		PageSize:      r.number("PAGE_SIZE", 100, 100_000),
		CachePath:     r.cachePath("CACHE_PATH"),
	}
	if r.toggle("ALSO_SCAN_PROCESS_PATH", false) || len(s.Path.Folders) == 0 {
		s.Path.Folders = append(s.Path.Folders, s.ProcessPath...)
	}
	if windows {
		s.Path.Extensions = slices.DeleteFunc(strings.Split(strings.ToLower(r.values["PATHEXT"]), ";"), isEmpty)
		if len(s.Path.Extensions) == 0 {
			s.Path.Extensions = []string{".com", ".exe", ".bat", ".cmd"}
		}
	}
	for key := range r.values {
		if name, ours := strings.CutPrefix(key, prefix); ours && !slices.Contains(r.asked, name) {
			s.Warnings = append(s.Warnings, fmt.Sprintf("The variable %q is unknown and is ignored%s", key, suggest.Hint(name, r.asked)))
		}
	}
	slices.Sort(s.Warnings)
	return s, errors.Join(r.faults...)
}

func isEmpty(s string) bool { return s == "" }

type reader struct {
	values map[string]string
	asked  []string
	faults []error
}

func (r *reader) get(name string) string {
	r.asked = append(r.asked, name)
	return strings.TrimSpace(r.values[prefix+name])
}

func (r *reader) refuse(name, wanted string) {
	r.faults = append(r.faults, fmt.Errorf("%s%s is %q, but must be %s", prefix, name, r.values[prefix+name], wanted))
}

// paths drops empty entries: a stray separator should not bring in the current folder.
func (r *reader) paths(name string) []string {
	return slices.DeleteFunc(filepath.SplitList(r.get(name)), isEmpty)
}

func (r *reader) names(name string) (names []string) {
	for item := range strings.SplitSeq(r.get(name), ",") {
		// A list with the wrong separator would match nothing, and so deny nothing.
		item = strings.TrimSpace(item)
		if strings.ContainsAny(item, `/\:;`) {
			r.refuse(name, "command names with commas between them")
			return nil
		}
		if item != "" {
			names = append(names, item)
		}
	}
	return names
}

func (r *reader) toggle(name string, unset bool) bool {
	switch strings.ToLower(r.get(name)) {
	case "":
	case "1", "true":
		return true
	case "0", "false":
		return false
	default:
		r.refuse(name, "1, true, 0 or false")
	}
	return unset
}

func (r *reader) number(name string, unset, most int) int {
	text := r.get(name)
	if text == "" {
		return unset
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		r.refuse(name, fmt.Sprintf("a whole number from 1 to %d", most))
	}
	return n
}

func (r *reader) mode(name string) probe.Mode {
	switch mode := probe.Mode(strings.ToLower(r.get(name))); mode {
	case "":
		return probe.OnDemand
	case probe.Never, probe.OnDemand, probe.Allowlist:
		return mode
	}
	r.refuse(name, "never, on-demand or allowlist")
	return probe.Never
}

func (r *reader) cachePath(name string) string {
	switch path := r.get(name); path {
	case "memory", ":memory:":
		return ""
	case "":
		folder, err := os.UserCacheDir()
		if err != nil {
			return ""
		}
		return filepath.Join(folder, "cli-catalog-mcp", "catalog.db")
	default:
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			r.refuse(name, `a file or "memory"`)
		}
		return path
	}
}
