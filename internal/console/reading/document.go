// Package reading turns the JSON of a result into what a page shows of it: a tree, a table or the matches of a
// search. It reads the JSON in place and returns a bounded part, so a browser never gets all of a large result.
package reading

import (
	"context"
	"strconv"
	"strings"

	"mcpscope/internal/mcp/content"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/rawjson"
)

// Structured is the name of the part that is a result's structuredContent.
const Structured = "structured"

// BlockPart returns the name of the part that is a result's block.
func BlockPart(index int) string { return "block-" + strconv.Itoa(index) }

// BlockIndex is the reverse of BlockPart.
func BlockIndex(part string) (index int, ok bool) {
	digits, ok := strings.CutPrefix(part, "block-")
	index, err := strconv.Atoi(digits)
	return index, ok && err == nil && index >= 0
}

// JSONOf returns the JSON in a part of a result. It is absent if the part is other text, or there is no such part.
func JSONOf(method string, result rawjson.Value, part string) rawjson.Value {
	if part == Structured {
		return result.Get("structuredContent")
	}
	index, ok := BlockIndex(part)
	if !ok {
		return nil
	}
	block, _ := content.At(method, result, index)
	return JSONIn(block)
}

// JSONIn returns the JSON that a block holds, as text or in Base64. It is absent if there is none.
func JSONIn(b content.Block) rawjson.Value {
	if b.Data.Exists() && strings.Contains(b.MIMEType, "json") {
		data, _ := b.Bytes() // the page says what is wrong with the Base64
		return rawjson.Container(data)
	}
	return b.Text.Embedded()
}

// Document is a JSON value, after a jq filter if there is one.
type Document struct {
	Value rawjson.Value
	// Outputs counts the filter's values. Unless there is exactly one, Value is an array of them.
	Outputs int
	filter  string // the expression that gives Value; "" for the whole
}

// Whole returns a value as it is.
func Whole(value rawjson.Value) Document { return Document{Value: value, Outputs: 1} }

// Filter runs a jq expression. A blank one gives the whole value.
func Filter(ctx context.Context, value rawjson.Value, expression string) (Document, error) {
	if strings.TrimSpace(expression) == "" {
		return Whole(value), nil
	}
	filter, err := jq.Compile(expression)
	if err != nil {
		return Document{}, err
	}
	d, all := Document{filter: filter.Inline()}, rawjson.Value("[")
	for output, err := range filter.Run(ctx, value) {
		if err != nil {
			return Document{}, err
		}
		all, d.Outputs = append(append(all, output...), ','), d.Outputs+1
	}
	switch d.Outputs {
	case 0:
		d.Value = rawjson.Array()
	case 1:
		d.Value = all[1 : len(all)-1]
	default:
		all[len(all)-1] = ']'
		d.Value, d.filter = all, "["+d.filter+"]"
	}
	return d, nil
}
