package reading

import (
	"bytes"
	"strings"

	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

// Match is a node whose key or own text has what was searched for.
type Match struct {
	Node
	Path string // from the document's root, as jq writes it
}

// Search finds a text in any letter case. It returns a page of the matches from a position on, and counts them all.
func (d Document) Search(text string, from int) (matches []Match, total int) {
	s := search{text: []byte(strings.ToLower(text)), from: from}
	c := rawjson.NewCursor(d.Value)
	s.visit(&c, nil, 0)
	return s.matches, s.total
}

type search struct {
	text        []byte
	from, total int
	path        jq.Path
	matches     []Match
}

// has looks in a string's content, or in any other value's JSON text.
func (s *search) has(value rawjson.Value) bool {
	text := []byte(value)
	if value.IsString() {
		text = value.TextBytes()
	}
	return bytes.Contains(bytes.ToLower(text), s.text)
}

func (s *search) visit(c *rawjson.Cursor, key rawjson.Value, textLevel int) {
	keyMatches := key.Exists() && s.has(key)
	if keyMatches {
		s.add(*c)
	}
	if c.Rest().IsObject() || c.Rest().IsArray() {
		s.visitChildren(c, false, textLevel)
		return
	}
	before := *c
	value := c.Take()
	if !s.has(value) {
		return
	}
	total := s.total
	if inner := value.Embedded(); inner.Exists() && textLevel < rawjson.MaxTextLevels {
		s.visitChildren(new(rawjson.NewCursor(inner)), true, textLevel+1)
	}
	if !keyMatches && s.total == total {
		s.add(before)
	}
}

func (s *search) visitChildren(c *rawjson.Cursor, inText bool, textLevel int) {
	isObject := c.Rest().IsObject()
	for index := 0; c.Next(); index++ {
		var key rawjson.Value
		if isObject {
			key = c.Key()
		}
		s.path = append(s.path, jq.Step{Key: key, Index: index, InText: inText})
		s.visit(c, key, textLevel)
		s.path = s.path[:len(s.path)-1]
	}
}

// add counts the value at which a cursor stands as a match.
func (s *search) add(c rawjson.Cursor) {
	s.total++
	if s.total <= s.from || len(s.matches) == PageSize {
		return
	}
	var at string
	var last jq.Step
	for _, last = range s.path {
		at = childAddress(at, last.Index)
	}
	s.matches = append(s.matches, Match{newNode(at, last.Key, last.Index, c.Take()), s.path.String()})
}
