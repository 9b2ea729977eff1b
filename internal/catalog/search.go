package catalog

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"mcpscope/internal/catalog/cache"
	"mcpscope/internal/catalog/known"
	"mcpscope/internal/catalog/manual"
	"mcpscope/internal/catalog/scan"
)

const (
	shortlist     = 10
	maxCandidates = 25 // shown to a Rerank
	// indexLife bounds how long a program replaced in place is still found by its old description.
	indexLife = time.Minute

	synonymWeight   = 0.7
	wellKnownWeight = 1.5
	// minScoreShare is the share of the best score under which a match is left out.
	minScoreShare = 0.1
)

// index ties the documents in the cache to the commands of one snapshot.
type index struct {
	installed *scan.Snapshot
	made      time.Time
	names     map[int64]string
	corpus    *cache.Corpus
}

func (c *Catalog) currentIndex() *index {
	installed := c.Installed()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.index != nil && c.index.installed == installed && time.Since(c.index.made) < indexLife {
		return c.index
	}
	x := &index{installed: installed, made: time.Now(), names: map[int64]string{}}
	names := slices.Concat(installed.Names, installable(installed))
	ids := make([]int64, len(names))
	inParallel(len(names), workers, func(next func() (int, bool)) {
		for i, ok := next(); ok; i, ok = next() {
			id := fnv.New64a()
			id.Write([]byte(names[i] + "\x00" + knownText(names[i])))
			if chain := installed.Chains[names[i]]; chain != nil {
				id.Write([]byte(scan.FileKey(chain[0])))
			}
			ids[i] = int64(id.Sum64() >> 1)
		}
	})
	for i, id := range ids {
		x.names[id] = names[i]
	}
	x.corpus = &cache.Corpus{IDs: slices.Sorted(maps.Keys(x.names)), Describe: func(ids []int64) <-chan cache.Document { return c.documents(x, ids) }}
	c.index = x
	return x
}

func knownText(name string) string {
	if tool := known.Named(name); tool != nil {
		return tool.Description + " " + tool.Keywords + " " + strings.TrimPrefix(tool.PackageName(), name)
	}
	return ""
}

// documents describes commands in the background. One goroutine takes those that have no man page, since they may have to wait
// for dpkg's records, which would stop all others too.
func (c *Catalog) documents(x *index, ids []int64) <-chan cache.Document {
	type undescribed struct {
		cache.Document
		links []string
	}
	documents, withoutPage := make(chan cache.Document, len(ids)), make(chan undescribed, len(ids))
	go func() {
		defer close(withoutPage)
		inParallel(len(ids), min(runtime.GOMAXPROCS(0), workers), func(next func() (int, bool)) {
			pages, resolver := &manual.Reader{ManPath: c.settings.ManPath}, scan.Resolver{}
			for i, ok := next(); ok; i, ok = next() {
				name := x.names[ids[i]]
				d, chain := cache.Document{ID: ids[i], Name: name, Summary: knownText(name)}, x.installed.Chains[name]
				var links []string
				if chain != nil {
					links = resolver.Links(chain[0])
					d.Detail = pages.Description(links)
				}
				if chain != nil && d.Detail == "" {
					withoutPage <- undescribed{d, links}
				} else {
					documents <- d
				}
			}
		})
	}()
	go func() {
		defer close(documents)
		for u := range withoutPage {
			if own := c.describe(u.Name, u.links, func() string { return "" }); own != nil && own.Source != "catalog" {
				u.Detail = own.Value
			}
			documents <- u.Document
		}
	}()
	return documents
}

// summarizer returns a function that describes commands, for one batch of them on one goroutine.
func (c *Catalog) summarizer(installed *scan.Snapshot) func(name string) *Field[string] {
	pages, resolver := &manual.Reader{ManPath: c.settings.ManPath}, scan.Resolver{}
	return func(name string) *Field[string] {
		chain := installed.Chains[name]
		if chain == nil {
			return &Field[string]{Value: known.Named(name).Description, Source: "catalog"}
		}
		links := resolver.Links(chain[0])
		return c.describe(name, links, func() string { return pages.Description(links) })
	}
}

// Prepare brings the search index up to date, so that the first query need not.
func (c *Catalog) Prepare() {
	_, _ = c.cache.Search(c.currentIndex().corpus, nil) // a query will meet the same error, and report it
}

func (c *Catalog) search(ctx context.Context, r Request) (Answer, error) {
	x := c.currentIndex()
	ranked, err := c.rank(x, r.Query)
	if err != nil {
		return Answer{}, fmt.Errorf("searching the index: %w", err)
	}
	var names, elsewhere []string
	var best float64
	for i, m := range ranked {
		if here := x.installed.Chains[m.name] != nil; r.Scope == Both || here == (r.Scope == Installed) {
			best = max(best, m.score)
			if m.score >= best*minScoreShare && len(names) < maxCandidates {
				names = append(names, m.name)
			}
		} else if i < 3 {
			elsewhere = append(elsewhere, m.name)
		}
	}
	summaryOf := c.summarizer(x.installed)
	var ranking string
	if r.Rerank != nil && len(names) > 1 {
		names, ranking = rerank(ctx, r, names, summaryOf)
	}
	answer := c.report(ctx, x.installed, names[:min(len(names), shortlist)], r.Depth)
	if ctx.Err() != nil {
		return Answer{}, ctx.Err()
	}
	for i, result := range answer.Results {
		if result.Description == nil {
			answer.Results[i].Description = summaryOf(result.Name)
		}
	}
	answer.hint(ranking)
	switch {
	case len(elsewhere) > 0 && r.Scope == Installed:
		answer.hint(fmt.Sprintf(`Good matches that are not installed: %s. Ask with scope "both" to see them.`, strings.Join(elsewhere, ", ")))
	case len(elsewhere) > 0:
		answer.hint(fmt.Sprintf("Good matches that are installed already: %s.", strings.Join(elsewhere, ", ")))
	case len(names) == 0:
		answer.hint("No name or description has these words. Try other words for the same purpose.")
	}
	return answer, nil
}

type match struct {
	name  string
	score float64
	terms float64 // how many it has, a synonym counting for less
}

// rank sums BM25 over the words, and favours tools that have more of them and tools that are well known.
func (c *Catalog) rank(x *index, query string) ([]match, error) {
	var searches [][]string
	for _, term := range termsOf(query) {
		searches = append(searches, term[:1], term[1:])
	}
	scores, err := c.cache.Search(x.corpus, searches)
	if err != nil {
		return nil, err
	}
	matches := map[string]match{}
	count := func(id int64, score, weight float64) {
		m := matches[x.names[id]]
		matches[x.names[id]] = match{x.names[id], m.score + score*weight, m.terms + weight}
	}
	for pair := range slices.Chunk(scores, 2) {
		exact, similar := pair[0], pair[1]
		for id, score := range exact {
			count(id, score, 1)
		}
		for id, score := range similar {
			if _, counted := exact[id]; !counted {
				count(id, score, synonymWeight)
			}
		}
	}
	ranked := slices.Collect(maps.Values(matches))
	for i, m := range ranked {
		ranked[i].score *= m.terms
		if known.Named(m.name) != nil {
			ranked[i].score *= wellKnownWeight
		}
	}
	slices.SortFunc(ranked, func(a, b match) int {
		return cmp.Or(trueFirst(a.name == query, b.name == query), cmp.Compare(b.score, a.score), len(a.name)-len(b.name), strings.Compare(a.name, b.name))
	})
	return ranked, nil
}

// rerank lets Request.Rerank reorder the names. It can neither add one nor drop one.
func rerank(ctx context.Context, r Request, names []string, summaryOf func(string) *Field[string]) (order []string, hint string) {
	candidates := make([]Candidate, len(names))
	for i, name := range names {
		candidates[i].Name = name
		if description := summaryOf(name); description != nil {
			candidates[i].Description = description.Value
		}
	}
	chosen, err := r.Rerank(ctx, r.Query, candidates)
	if err != nil {
		return names, "The client's model did not rank these results, so they are in the order of the text search: " + manual.Line(err.Error())
	}
	for _, name := range slices.Concat(chosen, names) {
		if slices.Contains(names, name) && !slices.Contains(order, name) {
			order = append(order, name)
		}
	}
	return order, "The client's model ranked these results."
}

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
