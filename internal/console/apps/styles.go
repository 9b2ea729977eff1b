package apps

import (
	"fmt"
	"sync"

	"mcpscope/internal/wire/rawjson"
)

// styles returns hostContext.styles: every variable that the specification names, in the console's own look.
var styles = sync.OnceValue(func() rawjson.Value {
	var variables []rawjson.Member
	set := func(name, value string) { variables = append(variables, rawjson.M("--"+name, rawjson.String(value))) }
	// A row has the light and the dark colour of the background, the text and the border.
	for _, c := range []struct {
		name   string
		colors [6]string
		ring   bool
	}{
		{"primary", [6]string{"#ffffff", "#171c20", "#182026", "#e2e7eb", "#c2c9d0", "#414c55"}, true},
		{"secondary", [6]string{"#f6f7f8", "#20272c", "#59646e", "#9ba7b1", "#e0e4e8", "#293138"}, true},
		{"tertiary", [6]string{"#eef1f3", "#293138", "#6b7680", "#8b98a3", "#eef1f3", "#20272c"}, false},
		{"inverse", [6]string{"#182026", "#e2e7eb", "#ffffff", "#171c20", "#414c55", "#c2c9d0"}, true},
		{"ghost", [6]string{"#ffffff00", "#171c2000", "#59646e80", "#9ba7b180", "#ffffff00", "#171c2000"}, false},
		{"info", [6]string{"#e6f0fc", "#172a44", "#175cab", "#8fbdf7", "#4a88dd", "#4a88dd"}, true},
		{"danger", [6]string{"#fdeae8", "#3d1c1b", "#b3261e", "#ff9a92", "#b3261e", "#ff9a92"}, true},
		{"success", [6]string{"#e4f5ea", "#16301f", "#17693a", "#72d398", "#17693a", "#72d398"}, true},
		{"warning", [6]string{"#fdf2d7", "#362b11", "#805200", "#ecc063", "#d9962b", "#d9962b"}, true},
		{"disabled", [6]string{"#eef1f380", "#20272c80", "#18202680", "#e2e7eb80", "#c2c9d080", "#414c5580"}, false},
	} {
		pair := func(at int) string { return fmt.Sprintf("light-dark(%s, %s)", c.colors[at], c.colors[at+1]) }
		set("color-background-"+c.name, pair(0))
		set("color-text-"+c.name, pair(2))
		set("color-border-"+c.name, pair(4))
		if c.ring {
			set("color-ring-"+c.name, pair(4))
		}
	}
	set("font-sans", `Inter, system-ui, -apple-system, "Segoe UI", Roboto, sans-serif`)
	set("font-mono", `ui-monospace, "JetBrains Mono", Menlo, Consolas, monospace`)
	for i, name := range []string{"normal", "medium", "semibold", "bold"} {
		set("font-weight-"+name, fmt.Sprint(400+100*i))
	}
	sizes := []string{"xs", "sm", "md", "lg", "xl", "2xl", "3xl"}
	font := func(kind, lineHeight string, pixels ...int) {
		for i, size := range pixels {
			set("font-"+kind+"-"+sizes[i]+"-size", fmt.Sprintf("%dpx", size))
			set("font-"+kind+"-"+sizes[i]+"-line-height", lineHeight)
		}
	}
	font("text", "1.5", 12, 14, 16, 18)
	font("heading", "1.3", 12, 14, 16, 20, 24, 28, 36)
	for i, pixels := range []int{2, 4, 6, 8, 12} {
		set("border-radius-"+sizes[i], fmt.Sprintf("%dpx", pixels))
	}
	set("border-radius-full", "9999px")
	set("border-width-regular", "1px")
	set("shadow-hairline", "0 1px 2px #0000000d")
	set("shadow-sm", "0 1px 3px #0000001a")
	set("shadow-md", "0 4px 8px #0000001f")
	set("shadow-lg", "0 10px 20px #00000026")
	return rawjson.Object(rawjson.M("variables", rawjson.Object(variables...)))
})
