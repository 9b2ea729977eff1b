package serverlist

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mcpscope/internal/transcript/redact"
)

// This file puts a ${VARIABLE} in the place of each secret, and of each example value from a README.

// referrer names the variables of one Definition.
type referrer struct {
	*Definition
	words   []string          // Command as it was
	taken   []string          // the variables that the definition reads or sets
	byValue map[string]string // the variable that stands for each text
}

func newReferrer(d *Definition) *referrer {
	r := &referrer{Definition: d, words: d.Command, byValue: map[string]string{}}
	r.taken = NewServer("", d.entry(), "", 0).Variables()
	return r
}

// replaceSecrets applies replace to each secret in a text.
func (r *referrer) replaceSecrets(known *redact.Secrets, at slot, text string, replace redact.Replacer) string {
	switch at.kind {
	case inURL:
		return known.ReplaceInURL(text, replace)
	case inCommand:
		words := slices.Clone(r.words)
		words[at.word] = text
		return known.ReplaceInArgument(words, at.word, replace)
	}
	return known.ReplaceInValue(at.name, text, replace)
}

// TakeSecrets puts a reference in the place of each secret, and returns their values by the variables' names.
func (d *Definition) TakeSecrets(known *redact.Secrets) map[string]string {
	r, values := newReferrer(d), map[string]string{}
	d.change(func(at slot, text string) string {
		withoutDefault := func(ref placeholder) string {
			values[ref.name] = ref.fallback
			d.note("The default of ${%s} in %s is a secret, and is not saved.", ref.name, at)
			return "${" + ref.name + "}"
		}
		_, all := literalPart(text)
		for _, ref := range all {
			if known.Value(ref.name, ref.fallback) != ref.fallback {
				text = strings.ReplaceAll(text, ref.text, withoutDefault(ref))
			}
			r.checkReference(known, at, text, ref)
		}
		return r.replaceSecrets(known, at, text, func(secret, before string) string {
			value, refs := literalPart(secret)
			hasFallback := slices.ContainsFunc(refs, func(p placeholder) bool { return p.fallback != "" })
			switch {
			case len(refs) > 0 && !hasFallback && !strings.ContainsFunc(value, isNameRune):
				return secret
			case len(refs) == 1 && refs[0].text == secret && refs[0].name != "":
				return withoutDefault(refs[0])
			}
			name := r.variable(at, secret, before, secret == text, "")
			if len(refs) == 0 && !strings.Contains(value, redact.Masked) {
				values[name] = value
			}
			d.note("The secret in %s is not saved: ${%s} stands in its place.", at, name)
			if strings.Contains(secret, "$$") {
				d.note("Each $$ in the secret for ${%s} was read as one $.", name)
			}
			return "${" + name + "}"
		})
	})
	return values
}

// checkReference is for a reference that stands where a secret goes.
func (r *referrer) checkReference(known *redact.Secrets, at slot, text string, ref placeholder) {
	const sample = "sample1value"
	isSecret := func(known *redact.Secrets) bool {
		return !strings.Contains(r.replaceSecrets(known, at, strings.ReplaceAll(text, ref.text, sample), func(string, string) string { return "" }), sample)
	}
	if !strings.Contains(text, ref.text) || !isSecret(known) {
		return
	}
	if i := slices.IndexFunc(r.Inputs, func(in Input) bool { return ref.input && in.ID == ref.name }); i >= 0 {
		r.Inputs[i].Password = true // so its default is not saved
	} else if !ref.input && !known.IsSecretName(ref.name) && !isSecret(&redact.Secrets{}) {
		r.note("A mark is not saved, and %s is a reference already. To mask its value from the environment, add %s to the setting secret_names.", at, ref.name)
	}
}

// literalPart returns a text without its placeholders in braces, and those.
func literalPart(text string) (literal string, refs []placeholder) {
	literal = substitute(text, false, func(p placeholder) string {
		if p.name == "" {
			return p.text
		}
		refs = append(refs, p)
		return ""
	})
	return literal, refs
}

var (
	// examplePattern matches <YOUR_KEY>, {{key}}, [API_KEY], {your-key}, YOUR_API_KEY and your-key-here.
	examplePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$\$|\$\{[^}]*\}|<[A-Za-z][\w .-]*>|\{\{ *[A-Za-z][\w .-]*\}\}|\[[A-Z]+(?:_[A-Z]+)+\]|[\[{](?i:your)[\w -]+[\]}]|` +
			`\b(?:[a-z]{2,6}[_-])?(?i:your[_-][\w-]*\w|[\w-]+[_-]here\b)|\*\*\*`)
	})
	// exampleSecret matches the further ways in which a README writes "put your secret here".
	exampleSecret = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i:xxxx|\.\.\.|…|\byour|change.?me|replace.?me|placeholder)|^[A-Z]+(?:_[A-Z]+)+$|^(?:TOKEN|KEY|SECRET|PASSWORD)$|^\{[\w-]+\}$`)
	})
	examplePath = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\bpath[/\\]to[/\\]|[/\\](?:Users|home)[/\\]user(?:name)?[/\\]`)
	})
	// nameBefore matches the name of a flag, a parameter or a header at the end of a text, with what separates it from its value.
	nameBefore = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([A-Za-z][\w-]*)"?(?:=|: ?)"?(?:\w+ )?$`) })
)

// ReferToMissing puts a reference in the place of each secret that is masked.
func (d *Definition) ReferToMissing() {
	r := newReferrer(d)
	d.change(func(at slot, text string) string {
		for before, after, found := strings.Cut(text, redact.Masked); found; before, after, found = strings.Cut(text, redact.Masked) {
			name := r.variable(at, "", before, text == redact.Masked, "")
			d.note("The secret in %s is no longer known: ${%s} stands in its place.", at, name)
			text = before + "${" + name + "}" + after
		}
		return text
	})
}

// referToExamples puts a reference in the place of each value that the reader of a README is to fill in.
func (d *Definition) referToExamples() {
	r := newReferrer(d)
	d.change(func(at slot, text string) string {
		refer := func(example, before string, whole bool, label string) string {
			name := r.variable(at, "", before, whole, label)
			d.note("%s in %s is taken as a value to fill in: ${%s} stands in its place.", example, at, name)
			return "${" + name + "}"
		}
		original := text
		text = r.replaceSecrets(&redact.Secrets{}, at, text, func(secret, before string) string {
			if _, refs := literalPart(secret); len(refs) > 0 || !exampleSecret().MatchString(secret) && examplePattern().FindString(secret) != secret {
				return secret
			}
			return refer(secret, before, secret == original, "")
		})
		if examplePath().MatchString(text) {
			d.note("%s looks like an example path: change it.", redact.Text(text))
			return text
		}
		var out strings.Builder
		done := 0
		for _, span := range examplePattern().FindAllStringIndex(text, -1) {
			example := text[span[0]:span[1]]
			if example[0] == '$' || example == redact.Masked || example[0] == '<' && strings.Contains(text, "</") {
				continue
			}
			out.WriteString(text[done:span[0]] + refer(example, text[:span[0]], example == text, example))
			done = span[1]
		}
		if at.kind == inVariable && text == "" {
			d.note("The variable %s is empty: fill it in, or remove it.", at.name)
		}
		return out.String() + text[done:]
	})
}

// variable returns the name for a value. secret is "" if the value is not known. An example that is no secret has a label.
func (r *referrer) variable(at slot, secret, before string, whole bool, label string) string {
	if name, ok := r.byValue[secret]; ok && secret != "" {
		return name
	}
	what := r.describe(at, before, label)
	if (label == "" || redact.IsSecretName(labelName(label))) && !redact.IsSecretName(what) {
		what, whole = strings.TrimPrefix(what+"_SECRET", "_"), false // so that it is masked when it comes from the environment
	}
	// The process would inherit a variable of its own name anyway. Any other name begins with the server's, so
	// that it cannot be that of another service's secret.
	own, prefix := cmp.Or(variableName(what), "VALUE"), cmp.Or(variableName(r.Name), "MCP")+"_"
	base := prefix + strings.TrimPrefix(own, prefix)
	free := func(name string) bool {
		value, set := os.LookupEnv(name)
		_, setByEntry := r.Env[name]
		return !slices.Contains(r.taken, name) && (!set || secret == "" || value == secret) && (!setByEntry || name == at.name && whole)
	}
	name := base
	if at.kind == inVariable && whole && nameLength(at.name) == len(at.name) && free(at.name) {
		name = at.name
	}
	for n := 2; !free(name); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	r.taken, r.byValue[secret] = append(r.taken, name), name
	return name
}

// describe returns the best word for a value, from what stands before it.
func (r *referrer) describe(at slot, before, label string) string {
	what := at.name
	if match := nameBefore().FindStringSubmatch(before); match != nil && (!strings.Contains(before, "://") || strings.HasSuffix(before, "=")) {
		what = match[1]
	} else if strings.Contains(before, "://") && strings.HasSuffix(before, ":") && label == "" {
		what = "PASSWORD"
	} else if at.kind == inCommand && at.word > 0 && before == "" && strings.HasPrefix(r.words[at.word-1], "--") {
		what = r.words[at.word-1]
	} else if before != "" && label != "" && at.kind != inHeader {
		what = ""
	}
	if strings.EqualFold(what, "Authorization") {
		return "TOKEN"
	}
	return cmp.Or(strings.TrimPrefix(variableName(what), "X_"), labelName(label))
}

// labelName returns API_KEY for an example such as your-api-key-here.
func labelName(label string) string {
	return strings.TrimSuffix(strings.TrimPrefix(variableName(label), "YOUR_"), "_HERE")
}

// variableName writes a text in capitals, with _ between its words.
func variableName(text string) string {
	name := strings.Join(strings.FieldsFunc(strings.ToUpper(text), func(r rune) bool { return (r < 'A' || r > 'Z') && (r < '0' || r > '9') }), "_")
	if name != "" && nameLength(name) == 0 {
		return "MCP_" + name
	}
	return name
}
