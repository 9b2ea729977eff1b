package present

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"mcpscope/internal/check/contract"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/terminal"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// Identity returns a server's title, name and version in one line.
func Identity(serverInfo rawjson.Value) string {
	title, name := serverInfo.Get("title").Text(), serverInfo.Get("name").Text()
	identity := joinNonEmpty(" ", cmp.Or(name, "a server with no name"), serverInfo.Get("version").Text())
	if title != "" && title != name {
		identity = title + " (" + identity + ")"
	}
	return terminal.Line(identity)
}

// Contract writes all that a server offers.
func (p Printer) Contract(c *contract.Contract) error {
	g := &page{style: p.Style}
	g.line(g.style.Bold(Identity(c.ServerInfo)) + ", protocol " + terminal.Line(c.ProtocolVersion))
	g.paragraph("", c.Instructions)
	empty := true
	for _, list := range c.Lists {
		usable, rejected := splitRejected(list.Items)
		empty = empty && len(list.Items) == 0 && list.Err == nil
		title := fmt.Sprintf("%s%s (%d)", strings.ToUpper(list.Kind.Noun[:1]), list.Kind.Noun[1:], len(usable))
		if list.Err != nil {
			title += ", incomplete: " + list.Kind.Method + " failed"
		}
		if len(usable) > 0 || list.Err != nil {
			g.heading(title + totalCost(list.Kind, usable))
		}
		if list.Kind == mcp.Tools || list.Kind == mcp.Prompts {
			for _, item := range usable {
				g.signature(item)
			}
		} else if len(usable) > 0 {
			g.table("  ", terminal.Table{Rows: listTable(list.Kind, usable).Rows})
		}
		g.rejected(rejected)
	}
	if empty {
		g.line("\nIt offers no tools, resources or prompts.")
	} else if len(c.List(mcp.Tools).Items)+len(c.List(mcp.Prompts).Items) > 0 {
		g.line("\n" + g.style.Dim("* is required"))
	}
	return p.write(g.String())
}

// totalCost says how much of a model's context the definitions of tools take. It is "" for other lists.
func totalCost(kind mcp.Kind, items []mcp.Item) string {
	if kind != mcp.Tools || len(items) == 0 {
		return ""
	}
	var total mcp.Cost
	for _, tool := range items {
		total += tool.Cost()
	}
	return ", about " + tokens(total) + " in all"
}

// tokens is always plural, since the smallest definition has several.
func tokens(c mcp.Cost) string { return humanize.Comma(int64(c.Tokens())) + " tokens" }

func splitRejected(items []mcp.Item) (usable, rejected []mcp.Item) {
	if !slices.ContainsFunc(items, func(item mcp.Item) bool { return item.Rejected != "" }) {
		return items, nil
	}
	for _, item := range items {
		if item.Rejected == "" {
			usable = append(usable, item)
		} else {
			rejected = append(rejected, item)
		}
	}
	return usable, rejected
}

func (g *page) rejected(tools []mcp.Item) {
	if len(tools) == 0 {
		return
	}
	g.heading(fmt.Sprintf("Tools that cannot be called (%d)", len(tools)))
	var t terminal.Table
	for _, tool := range tools {
		t.Add(tool.Key, tool.Rejected)
	}
	g.table("  ", t)
}

func keyOf(item mcp.Item) string {
	return terminal.Visible(cmp.Or(item.Key, "(no "+item.Kind.KeyField+")"))
}

// signature adds a tool or a prompt as it is called, over the first paragraph of its description.
func (g *page) signature(item mcp.Item) {
	var parameters []string
	for _, p := range Parameters(item) {
		parameters = append(parameters, terminal.Line(joinNonEmpty(" = ", p.Label()+": "+p.Type, terminal.Truncate(p.Default.String(), 30))))
	}
	name := keyOf(item)
	g.WriteString("  " + g.style.Cyan(name) + "(")
	column := terminal.Width(name) + 3
	for i, parameter := range parameters {
		if i < len(parameters)-1 {
			parameter += ","
		}
		width := terminal.Width(parameter)
		if g.style.Width > 0 && column+width+2 > g.style.Width {
			g.WriteString("\n    ")
			column = 4
		} else if i > 0 {
			g.WriteString(" ")
			column++
		}
		g.WriteString(parameter)
		column += width
	}
	g.WriteString(")")
	if item.Kind == mcp.Tools {
		cost := "~" + tokens(item.Cost())
		if g.style.Width > 0 && column+len(cost)+3 > g.style.Width {
			g.WriteString("\n  ")
		}
		g.WriteString("  " + g.style.Dim(cost))
	}
	g.line("")
	first, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(item.Description, item.Title)), "\n\n")
	g.paragraph("      ", terminal.Line(first))
}

// Tool writes one tool in full.
func (p Printer) Tool(tool mcp.Item, info mcp.Info) error {
	g := &page{style: p.Style}
	g.line(joinNonEmpty("  ", g.style.Bold(keyOf(tool)), terminal.Line(tool.Title)))
	g.paragraph("", tool.Description)
	g.line("")
	if hints := hintWords(tool, info); hints != "" {
		g.line("Hints: " + hints)
	}
	g.line(fmt.Sprintf("Cost: about %s of a model's context (%s)", tokens(tool.Cost()), limit.Bytes(int64(tool.Cost()))))
	if tool.Rejected != "" {
		g.paragraph("", "It cannot be called: "+tool.Rejected)
	}
	g.schema("Parameters (* is required)", tool.Raw.Get("inputSchema"))
	if output := tool.Raw.Get("outputSchema"); output.Exists() {
		g.schema("Result", output)
	}
	return p.write(g.String())
}

func hintWords(tool mcp.Item, info mcp.Info) string {
	var words []string
	h := tool.Hints()
	add := func(applies bool, word string) {
		if applies {
			words = append(words, word)
		}
	}
	add(h.ReadOnly, "read-only")
	add(h.Destructive && h.Declared, "destructive")
	add(h.Idempotent, "idempotent")
	add(h.OpenWorld, "open world")
	support := tool.TaskSupport(info)
	add(support == "optional", "can run as a task")
	add(support == "required", "runs as a task")
	return strings.Join(words, ", ")
}

func (g *page) schema(title string, s rawjson.Value) {
	g.heading(title)
	o := newOutline(s)
	var t terminal.Table
	for _, p := range o.nested("", o.Fold(s), nil) {
		rules := o.constraints(p)
		if p.Default.Exists() {
			rules = joinNonEmpty(", ", "default "+p.Default.String(), rules)
		}
		if rules != "" {
			rules = "(" + rules + ")"
		}
		t.Add(p.Label(), p.Type, joinNonEmpty(" ", p.Description, rules))
	}
	if len(t.Rows) > 0 {
		g.table("  ", t)
	} else if kind := o.typeOf(0, s); kind == "object" || kind == "any" {
		g.line("  none named")
	} else {
		g.paragraph("  ", kind)
	}
	if o.cut {
		g.paragraph("  ", fmt.Sprintf("Some nested properties are left out: at most %d are listed. --json shows the whole schema.", maxNestedRows))
	}
	if err := o.Err(); err != nil {
		g.paragraph("  ", "Some types are shown as any: "+err.Error()+". --json shows the whole schema.")
	}
}

// Example returns the arguments of a call to a tool, with a placeholder for each required one.
func Example(tool mcp.Item) string {
	var arguments []string
	for _, p := range Parameters(tool) {
		if p.Required {
			arguments = append(arguments, ArgumentKey(p.Name)+": "+placeholder(p))
		}
	}
	return strings.Join(arguments, ", ")
}

// ArgumentKey returns a key as a call expression takes it: bare where that is possible.
func ArgumentKey(name string) string {
	needsQuotes := func(r rune) bool {
		return r != '_' && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9')
	}
	if name == "" || name[0] <= '9' || strings.ContainsFunc(name, needsQuotes) {
		return rawjson.String(name).String()
	}
	return name
}

func placeholder(p Parameter) string {
	first, _, _ := strings.Cut(p.Type, " | ")
	switch _, err := rawjson.Parse([]byte(first), 0); {
	case p.Default.Exists():
		return p.Default.String()
	case strings.HasSuffix(p.Type, "[]") || first == "array":
		return "[]"
	case err == nil:
		return first
	}
	return cmp.Or(map[string]string{"integer": "1", "number": "1", "boolean": "true", "object": "{}"}[first], `"…"`)
}
