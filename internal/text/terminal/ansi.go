package terminal

import (
	"regexp"
	"strings"
	"sync"
)

// ansiSequence matches a control sequence (CSI), a command string up to its terminator (OSC and the like), and
// the short escapes.
var ansiSequence = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-Z\\^-~])`)
})

// StripANSI removes the ANSI sequences of a text: colours, cursor moves, titles and the marks around a link.
// A sequence that is not complete stays, as other control characters do. See Safe for those.
func StripANSI(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return ansiSequence().ReplaceAllString(text, "")
}
