package present

import "mcpscope/internal/wire/rawjson"

// Filtered returns the results of a jq filter, each with a line feed. A string is bare, as with jq -r.
func Filtered(results []rawjson.Value, indent bool) Pieces {
	return func(yield func([]byte) bool) {
		for _, result := range results {
			text := Whole(result)
			if result.IsString() {
				text = Whole(result.TextBytes())
			} else if indent {
				text = result.Layout()
			}
			for piece := range text {
				if !yield(piece) {
					return
				}
			}
			if !yield([]byte{'\n'}) {
				return
			}
		}
	}
}
