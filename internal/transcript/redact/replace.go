package redact

import "strings"

// Replacer returns what stands in for a secret. before is the text in front of it.
type Replacer func(secret, before string) string

// ReplaceInURL is URL with other text than Masked in place of each secret.
func (s *Secrets) ReplaceInURL(address string, replace Replacer) string {
	return s.ReplaceInValue("Location", address, replace)
}

// ReplaceInValue is Value with other text than Masked in place of each secret.
func (s *Secrets) ReplaceInValue(name, value string, replace Replacer) string {
	f := s.finder(value, typed)
	f.named(name, 0, len(value))
	return f.replace(replace)
}

// ReplaceInArgument returns words[i] of a command with other text in place of each secret.
func (s *Secrets) ReplaceInArgument(words []string, i int, replace Replacer) string {
	return s.argument(words, i).replace(replace)
}

func (f *finder) replace(replace Replacer) string {
	spans := f.merged()
	if len(spans) == 0 {
		return f.text
	}
	var out strings.Builder
	done := 0
	for _, s := range spans {
		out.WriteString(f.text[done:s.start])
		out.WriteString(replace(f.text[s.start:s.end], f.text[:s.start]))
		done = s.end
	}
	out.WriteString(f.text[done:])
	return out.String()
}
