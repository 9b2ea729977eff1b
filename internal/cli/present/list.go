package present

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"mcpscope/internal/mcp"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/jsonrpc"
)

// List writes the items of one list as a table.
func (p Printer) List(kind mcp.Kind, items []mcp.Item) error {
	g := &page{style: p.Style}
	usable, rejected := splitRejected(items)
	if len(usable) > 0 {
		g.table("", listTable(kind, usable))
	} else {
		g.line("The server lists no " + kind.Noun + ".")
	}
	g.rejected(rejected)
	return p.write(g.String())
}

func listTable(kind mcp.Kind, items []mcp.Item) terminal.Table {
	t := terminal.Table{Header: map[mcp.Kind][]string{
		mcp.Tools:     {"NAME", "DESCRIPTION", "INPUT"},
		mcp.Prompts:   {"NAME", "DESCRIPTION", "ARGUMENTS"},
		mcp.Resources: {"URI", "NAME", "MIME TYPE", "DESCRIPTION"},
		mcp.Templates: {"URI TEMPLATE", "NAME", "MIME TYPE", "DESCRIPTION"},
	}[kind]}
	for _, item := range items {
		description := cmp.Or(item.Description, item.Title)
		if kind == mcp.Resources || kind == mcp.Templates {
			t.Add(keyOf(item), item.Name, item.Raw.Get("mimeType").Text(), description)
			continue
		}
		var labels []string
		for _, p := range Parameters(item) {
			labels = append(labels, p.Label())
		}
		t.Add(keyOf(item), description, strings.Join(labels, ", "))
	}
	return t
}

// Capabilities writes a table of what a server has declared.
func (p Printer) Capabilities(info mcp.Info) error {
	t := terminal.Table{Header: []string{"CAPABILITY", "OFFERED", "WITH"}}
	names := []string{"tools", "resources", "prompts", "logging", "completions"}
	usual := len(names)
	for name := range info.Capabilities.Members() {
		if !slices.Contains(names[:usual], name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		var options []string
		for option, value := range info.Capabilities.Get(name).Members() {
			if !value.IsFalse() {
				options = append(options, option)
			}
		}
		offered := "no"
		if info.Offers(name) {
			offered = "yes"
		}
		t.Add(name, offered, strings.Join(options, ", "))
	}
	return p.Table(t)
}

// hintTimeout bounds the wait for a list that is only needed for a hint.
const hintTimeout = 2 * time.Second

// Nearest adds to a server's refusal of a name the listed one that was probably meant. It returns
// any other error as it is.
func Nearest(ctx context.Context, client *mcp.Client, kind mcp.Kind, key string, err error) error {
	if _, refused := errors.AsType[*jsonrpc.Error](err); !refused || !client.Info().Offers(kind.Capability) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, hintTimeout)
	defer cancel()
	list, _ := client.List(ctx, kind) // a part of the list is enough
	if _, listed := list.Find(key); listed {
		return err
	}
	if hint := suggest.Hint(key, list.Keys()); hint != "" {
		return fmt.Errorf("%w\n%q is not among the server's %s%s", err, key, kind.Noun, hint)
	}
	return err
}
