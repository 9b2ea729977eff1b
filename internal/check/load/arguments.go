package load

import (
	"bytes"
	"errors"
	"fmt"

	"mcpscope/internal/text/pasted"
	"mcpscope/internal/text/textfile"
	"mcpscope/internal/wire/rawjson"
)

// Arguments are those of one call.
type Arguments struct {
	Value rawjson.Value
	Line  int // in their file; 0 if all calls have the same arguments
}

// ParseArguments reads one JSON object, or JSON Lines with an object on each line, in any form that textfile reads.
// An error names the line.
func ParseArguments(data []byte) ([]Arguments, error) {
	text, _, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	text = pasted.JSON(string(text))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("expected a JSON object, or one on each line, but found nothing")
	}
	whole, wholeErr := rawjson.Parse(text, 0)
	switch {
	case wholeErr == nil && whole.IsObject():
		return []Arguments{{Value: whole.Compact()}}, nil
	case wholeErr == nil && whole.IsArray():
		return nil, errors.New("expected a JSON object, or one on each line, but found an array. To put each item on a line: jq -c '.[]'")
	}
	var all []Arguments
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		value, err := parseLine(line, number)
		if err != nil && len(all) == 0 && isUnfinished(line) {
			return nil, fmt.Errorf("%w (expected one JSON object, or a whole one on each line)", wholeErr)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, Arguments{value, number})
	}
	return all, nil
}

// isUnfinished reports whether a line looks like the start of a value that is laid out on several lines.
func isUnfinished(line []byte) bool {
	line = bytes.TrimSpace(line)
	return bytes.IndexByte([]byte("{[,"), line[len(line)-1]) >= 0
}

func parseLine(line []byte, number int) (rawjson.Value, error) {
	value, err := rawjson.Parse(bytes.TrimRight(line, "\r\n"), 0)
	if syntax, ok := errors.AsType[*rawjson.SyntaxError](err); ok {
		syntax.Line = number
		return nil, syntax
	}
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	if !value.IsObject() {
		return nil, fmt.Errorf("line %d: expected a JSON object, found JSON of the type %s", number, value.Kind())
	}
	return value.Compact(), nil
}
