package catalog

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"mcpscope/internal/catalog/known"
	"mcpscope/internal/catalog/scan"
)

// ErrCursor is the error for a cursor that no listing gave.
var ErrCursor = errors.New("the cursor is not one that this server gave; pass nextCursor unchanged, or leave cursor out to start again")

func (c *Catalog) list(ctx context.Context, r Request) (Answer, error) {
	installed := c.Installed()
	page, err := PageOf(installed, r.Scope, r.Cursor, c.settings.PageSize)
	if err != nil {
		return Answer{}, err
	}
	answer := c.report(ctx, installed, page.Names, r.Depth)
	answer.NextCursor = page.Next
	if page.Next != "" {
		answer.hint(fmt.Sprintf("There are %d commands in all. Pass nextCursor as cursor for more, or ask by name or query.", page.Total))
	} else if len(installed.Names) == 0 {
		answer.hint("No command is installed in the folders searched: see PATH, CLICATALOG_INCLUDE_PATHS and CLICATALOG_EXCLUDE_PATHS.")
	}
	return answer, nil
}

// report gives the results for names that are installed or in the bundled catalog. It runs nothing.
func (c *Catalog) report(ctx context.Context, installed *scan.Snapshot, names []string, depth Depth) Answer {
	return collectResults(ctx, names, func(name string, d *draft) {
		if chain := installed.Chains[name]; chain != nil {
			c.examine(ctx, d, chain, depth, false)
			return
		}
		setIfEmpty(&d.Description, known.Named(name).Description, "catalog", certain)
		d.Install = c.catalogAdvice(name)
	})
}

// Page is a range of the names in a scope, in byte order.
type Page struct {
	Names []string
	Next  string // the cursor, or "" at the end
	Total int
}

// PageOf returns the page that a cursor leads to. A cursor holds its scope and the last name given,
// so it stays valid when commands are added or removed, and in another process.
func PageOf(installed *scan.Snapshot, scope Scope, cursor string, size int) (Page, error) {
	var after string
	if cursor != "" {
		text, _ := base64.RawURLEncoding.DecodeString(cursor)
		parts := strings.SplitN(string(text), "/", 3)
		if len(parts) != 3 || cursorAfter(Scope(parts[1]), parts[2]) != cursor {
			return Page{}, ErrCursor
		}
		if scope != "" && scope != Scope(parts[1]) {
			return Page{}, fmt.Errorf("%w: it continues the scope %.20q", ErrCursor, parts[1])
		}
		scope, after = Scope(parts[1]), parts[2]
	}
	names := installed.Names
	if scope != Installed {
		names = installable(installed)
		if scope == Both {
			names = append(names, installed.Names...)
		}
		slices.Sort(names)
	}
	start, there := slices.BinarySearch(names, after)
	if there {
		start++
	}
	end := min(start+size, len(names))
	page := Page{Names: names[start:end], Total: len(names)}
	if end < len(names) {
		page.Next = cursorAfter(scope, names[end-1])
	}
	return page, nil
}

// cursorAfter adds a checksum, so that a cursor copied wrongly is refused rather than skipping names.
func cursorAfter(scope Scope, name string) string {
	place := string(scope) + "/" + name
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%x/%s", crc32.ChecksumIEEE([]byte(place)), place))
}

func installable(installed *scan.Snapshot) (names []string) {
	for _, tool := range known.All() {
		if installedAs(installed, tool) == "" {
			names = append(names, tool.Name())
		}
	}
	return names
}

// installedAs returns the name that a tool has on this machine, or "".
func installedAs(installed *scan.Snapshot, tool *known.Tool) string {
	for _, name := range tool.Names {
		if installed.Chains[name] != nil {
			return name
		}
	}
	return ""
}
