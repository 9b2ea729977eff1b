package shellscript

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// Variable stands for a secret.
type Variable struct {
	Name  string
	Place string // where the secret is used, such as "the header Authorization"

	identity string
}

// Variables are those of one script, in the order of their first use. The zero value is ready.
type Variables []Variable

// prefix keeps a name that a server or a file has chosen from reading one of the user's own variables.
const prefix = "MCP_"

const maxName = 40

// For returns the name of the variable for a secret. identity tells it from other secrets, and is never written.
// name is a hint, and may be any text.
func (v *Variables) For(identity, name, place string) string {
	if i := slices.IndexFunc(*v, func(known Variable) bool { return known.identity == identity }); i >= 0 {
		return (*v)[i].Name
	}
	name = strings.Map(unicode.ToUpper, strings.Join(strings.FieldsFunc(name, func(r rune) bool { return !isAlphanumeric(r) }), "_"))
	name = prefix + cmp.Or(strings.TrimPrefix(name[:min(len(name), maxName)], prefix), "SECRET")
	free := name
	for n := 2; slices.ContainsFunc(*v, func(known Variable) bool { return known.Name == free }); n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	*v = append(*v, Variable{Name: free, Place: place, identity: identity})
	return free
}

// Fill returns the parts of a text, with a variable for each mask in it. With the name "", each is named after what
// comes before its mask.
func (v *Variables) Fill(text, mask, name, place string) (parts []Part) {
	pieces := strings.Split(text, mask)
	for i, piece := range pieces[:len(pieces)-1] {
		identity := strings.Join([]string{place, text, strconv.Itoa(i)}, "\x00")
		parts = append(parts, Part{Text: piece}, Part{Variable: v.For(identity, cmp.Or(name, NameBefore(piece)), place)})
	}
	return append(parts, Part{Text: pieces[len(pieces)-1]})
}

var nameAtEnd = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:([\w.-]+)(?:\\?": ?\\?"?|=['"]?)|(?:^|\s)--?([\w-]+) '?|(://)[^/:@\s]*:)$`)
})

// NameBefore returns the name of the value that would follow a text: a key of JSON, a parameter or a flag. It may be "".
func NameBefore(text string) string {
	match := nameAtEnd().FindStringSubmatch(text[max(0, len(text)-4*maxName):])
	switch {
	case match == nil:
		return ""
	case match[3] != "":
		return "password"
	}
	return match[1] + match[2]
}
