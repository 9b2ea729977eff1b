package catalog

import (
	"slices"
	"strings"
	"unicode"
)

const maxTerms = 12

// stopWords say nothing about which tool is meant.
const stopWords = `a an and any are as at be by can cli do does for from how i in into is it me my need of on or
	some something that the this to tool tools use using utility want what when which with`

// synonyms are words that a query and a description may use for the same thing, one group on each line.
const synonyms = `folder directory dir
image picture photo
delete remove erase
compare diff difference
search find
show display view print
create make generate
extract unpack decompress
kubernetes k8s
postgres postgresql
javascript js
database db
repository repo
certificate cert
config configuration
colour color
host server
stop kill terminate
lint linter
format formatter
compile compiler
encrypt encryption
regex regexp
memory ram`

// termsOf splits a query into its words, each followed by its synonyms.
func termsOf(query string) (terms [][]string) {
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
	stops := strings.Fields(stopWords)
	meaningful := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return slices.Contains(stops, w) })
	if len(meaningful) > 0 {
		words = meaningful
	}
	for _, word := range words {
		if len(terms) == maxTerms || slices.ContainsFunc(terms, func(term []string) bool { return term[0] == word }) {
			continue
		}
		term := []string{word}
		for line := range strings.Lines(synonyms) {
			group := strings.Fields(line)
			if at := slices.IndexFunc(group, func(w string) bool { return w == word || w+"s" == word }); at >= 0 {
				term = append(term, slices.Delete(group, at, at+1)...)
			}
		}
		terms = append(terms, term)
	}
	return terms
}
