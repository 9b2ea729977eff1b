package form_test

import (
	"net/url"
	"regexp"
	"strings"

	"mcpscope/internal/schema/form"
	"mcpscope/internal/wire/rawjson"
)

type v = rawjson.Value

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func walk(f *form.Field, visit func(*form.Field)) {
	visit(f)
	for _, child := range f.Children {
		walk(child, visit)
	}
}

var safeID = regexp.MustCompile(`^[A-Za-z][\w-]*$`)

// submit returns what a browser posts for a form that is rendered as the package comment says.
func submit(t failer, f *form.Form) url.Values {
	t.Helper()
	values, ids := url.Values{}, map[string]bool{}
	newlines := strings.NewReplacer("\r\n", "\r\n", "\r", "\r\n", "\n", "\r\n", "\x00", "\uFFFD")
	add := func(name, value string) {
		if !strings.HasPrefix(name, form.Prefix) {
			t.Fatalf("the name %q lacks the prefix", name)
		}
		values.Add(name, newlines.Replace(value))
	}
	selected := func(name string, options []form.Option) {
		for _, o := range options {
			if o.Selected {
				add(name, o.Value)
			}
		}
	}
	walk(f.Root, func(f *form.Field) {
		if ids[f.ID] || !safeID.MatchString(f.ID) {
			t.Fatalf("the id %q is unsafe or repeated", f.ID)
		}
		ids[f.ID] = true
		for _, h := range f.Hidden {
			add(h.Name, h.Value)
		}
		if f.State != nil {
			selected(f.State.Name, f.State.Options)
		}
		if f.KeyInput != nil {
			add(f.KeyInput.Name, strings.NewReplacer("\r", "", "\n", "").Replace(f.KeyInput.Value))
		}
		selected(f.Name, f.Options)
		switch f.Kind {
		case form.Text, form.Textarea, form.JSON, form.Number:
			add(f.Name, f.Value)
		case form.Checkbox:
			if f.Value == "true" {
				add(f.Name, "true")
			}
		}
	})
	return values
}

// find follows labels from the root, such as "stops/#1/city"; ">" enters the branch of a choice.
func find(t failer, f *form.Form, path string) *form.Field {
	t.Helper()
	field := f.Root
next:
	for label := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		for _, child := range field.Children {
			if child.Label == label || label == ">" {
				field = child
				continue next
			}
		}
		t.Fatalf("no field %q in %q", label, path)
	}
	return field
}

// act does one thing to a field and posts the form. A step is "PATH VERB ARGUMENT".
func act(t failer, schema string, f *form.Form, step string) *form.Form {
	t.Helper()
	words := strings.SplitN(step, " ", 3)
	field, values, argument := find(t, f, words[0]), submit(t, f), words[2]
	option := func(options []form.Option) string {
		for _, o := range options {
			if strings.HasPrefix(o.Label, argument) {
				return o.Value
			}
		}
		t.Fatalf("%s: no such option in %v", step, options)
		return ""
	}
	switch words[1] {
	case "type":
		values.Set(field.Name, argument)
	case "key":
		values.Set(field.KeyInput.Name, argument)
	case "pick":
		values.Set(field.Name, option(field.Options))
	case "tick":
		values.Add(field.Name, option(field.Options))
	case "state":
		values.Set(field.State.Name, option(field.State.Options))
	case "press":
		var buttons []form.Option
		for _, a := range field.Actions {
			buttons = append(buttons, form.Option{Value: a.Value, Label: string(a.Verb)})
		}
		values.Set(form.ActionName, option(buttons))
	}
	return form.Parse(v(schema), values, form.Options{})
}

func sent(f *form.Form) string {
	if arguments, ok := f.Arguments(); ok {
		return arguments.String()
	}
	return "refused"
}
