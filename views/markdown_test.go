package views

import (
	"strings"
	"testing"
)

func TestMarkdownThatCostsTooMuchIsNotRendered(t *testing.T) {
	r := strings.Repeat
	for name, c := range map[string]struct {
		text     string
		rendered bool
	}{
		"short rows of a wide table": {r("|a", 2000) + "|\n" + r("|-", 2000) + "|\n" + r("x\n", 4000), false},
		"one reference many times":   {"[a]: https://a.example/" + r("x", 1900) + "\n\n" + r("[a]\n\n", 3000), false},
		"deep quotes":                {r(">", 100_000), false},
		"open links":                 {r("[a](", 30_000), false},
		"a long table":               {"|a|b|c|\n|-|-|-|\n" + r("| Oslo | 12 | **open** |\n", 2000), true},
		"a long list":                {r("- [A page](https://a.example/page) of the manual\n", 2000), true},
	} {
		if _, rendered := markdown([]byte(c.text)); rendered != c.rendered {
			t.Errorf("%s: rendered is %t", name, rendered)
		}
	}
}
