package views

import (
	"fmt"
	"testing"

	"mcpscope/internal/check/replay"
)

func TestIgnoringAFieldCoversItsCopyInTheText(t *testing.T) {
	const text, structured = "/result/content/0/text", "/result/structuredContent"
	var changes []replay.Difference
	for _, pointer := range []string{text + "/n", text + "/rows/0/at", text + "/rows/1/at", structured + "/n", structured + "/rows/0/at", structured + "/rows/1/at"} {
		changes = append(changes, replay.Difference{Pointer: pointer})
	}
	for pointer, want := range map[string]string{
		text + "/n":               "[" + text + "/n " + structured + "/n] []",
		structured + "/rows/1/at": "[" + structured + "/rows/1/at " + text + "/rows/1/at] [" + structured + "/rows/*/at " + text + "/rows/*/at]",
		"/error/code":             "[/error/code] []",
	} {
		pointers := withCopies(pointer, changes)
		if got := fmt.Sprint(pointers, inEachItem(pointers, changes)); got != want {
			t.Errorf("%s: got %s", pointer, got)
		}
	}
}
