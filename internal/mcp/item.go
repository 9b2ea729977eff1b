package mcp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"mcpscope/internal/text/uritemplate"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Item is a tool, a resource, a resource template or a prompt.
type Item struct {
	Kind                     Kind
	Key                      string // its name, URI or URI template; "" if the server gave none
	Name, Title, Description string
	Raw                      rawjson.Value
	// Rejected says why a tool cannot be called over this connection, if it cannot.
	Rejected string
}

func readItem(kind Kind, raw rawjson.Value) Item {
	item := Item{Kind: kind, Raw: raw}
	for key, value := range raw.Members() {
		switch key {
		case "name":
			item.Name = value.Text()
		case "title":
			item.Title = value.Text()
		case "description":
			item.Description = value.Text()
		case "annotations":
			item.Title = cmp.Or(item.Title, value.Get("title").Text())
		}
		if key == kind.KeyField {
			item.Key = value.Text()
		}
	}
	return item
}

// Hints are what a tool says about its behaviour, with the spec's defaults applied.
type Hints struct {
	ReadOnly, Destructive, Idempotent, OpenWorld bool
	// Declared is false for a tool with no hints, which counts as destructive only by default.
	Declared bool
}

func (i Item) Hints() Hints {
	a := i.Raw.Get("annotations")
	h := Hints{ReadOnly: a.Get("readOnlyHint").IsTrue(), Idempotent: a.Get("idempotentHint").IsTrue(), OpenWorld: a.Get("openWorldHint").IsTrue()}
	h.Declared = a.Get("readOnlyHint").Exists() || a.Get("destructiveHint").Exists()
	h.Destructive = a.Get("destructiveHint").IsTrue() || !h.ReadOnly && !a.Get("destructiveHint").IsFalse()
	return h
}

// TaskSupport returns "optional" or "required" for a tool that the client can run as a task, else "".
func (i Item) TaskSupport(info Info) string {
	support := i.Raw.Get("execution").Get("taskSupport").Text()
	offered := info.Revision.Tasks == revision.CoreTasks && info.Capabilities.Get("tasks").Get("requests").Get("tools").Get("call").Exists()
	if !offered || support != "optional" && support != "required" {
		return ""
	}
	return support
}

// NeverATask reports whether a call of the tool cannot become a task. In a stateless revision the
// server decides for each call.
func (i Item) NeverATask(info Info) bool {
	return !info.Revision.Stateless && i.TaskSupport(info) == ""
}

// Variables returns the names in a resource template, or none if the template is invalid.
func (i Item) Variables() []string {
	template, err := uritemplate.Parse(i.Key)
	if i.Kind != Templates || err != nil {
		return nil
	}
	return template.Variables()
}

// WholeURI is the one variable that Expand reads for an invalid template.
const WholeURI = "uri"

// TemplateFault says why a resource template cannot be filled in. It is nil for any other item.
func (i Item) TemplateFault() error {
	if i.Kind != Templates {
		return nil
	}
	if _, err := uritemplate.Parse(i.Key); err != nil {
		return fmt.Errorf("this is not a valid URI template (RFC 6570): %w", err)
	}
	return nil
}

// Expand returns the URI of a resource, or of a template filled with an object of strings. For an
// exploded variable, as in {/path*}, each line is an element.
func (i Item) Expand(variables rawjson.Value) (string, error) {
	if i.Kind != Templates {
		return i.Key, nil
	}
	template, err := uritemplate.Parse(i.Key)
	if err != nil {
		if uri := strings.TrimSpace(variables.Get(WholeURI).Text()); uri != "" {
			return uri, nil
		}
		return "", errors.New("enter the complete URI, since this is not a valid URI template")
	}
	values := map[string]string{}
	for name, value := range variables.Members() {
		values[name] = value.Text()
	}
	return template.Expand(values)
}

// Cost is how much of a model's context a definition takes, in bytes.
type Cost int

// CostMethod says how a Cost is computed.
const CostMethod = "Bytes are those of a tool's name, description and inputSchema as compact JSON, which is what clients give a model. " +
	"Tokens are estimated at one for four bytes; a real tokenizer gives another count."

func (i Item) Cost() Cost {
	return costOfJSON(rawjson.Object(rawjson.M("name", i.Raw.Get("name")), rawjson.M("description", i.Raw.Get("description")),
		rawjson.M("inputSchema", i.Raw.Get("inputSchema"))))
}

// costOfJSON does not count white space, nor an escape that JSON does not need, such as Python's \u00fc for ü. A
// client decodes the value before a model sees it.
func costOfJSON(v rawjson.Value) Cost {
	if bytes.Contains(v, []byte(`\u`)) || bytes.Contains(v, []byte(`\/`)) {
		return Cost(len(v.Sorted())) // it writes each string anew
	}
	return Cost(len(v.Compact()))
}

// Tokens returns the estimate that CostMethod describes.
func (c Cost) Tokens() int { return (int(c) + 3) / 4 }
