package jq

import (
	"fmt"
	"testing"

	"mcpscope/internal/wire/rawjson"
)

func TestASessionKeepsItsProcessUntilAnExpressionIsStopped(t *testing.T) {
	var s Session
	defer s.Close()
	run := func(expr string) (last string, pid int) {
		for v, err := range s.Run(t.Context(), mustCompile(t, expr), rawjson.Value(`{"a":1}`)) {
			last = fmt.Sprint(v, err)
		}
		if s.worker != nil {
			pid = s.worker.cmd.Process.Pid
		}
		return last, pid
	}
	_, first := run(".a")
	run(".a.b")
	if got, pid := run(".a + 1"); got != "2 <nil>" || pid != first {
		t.Errorf("got %s from process %d; the first was %d", got, pid, first)
	}
	if got, pid := run("[.[] | tostring] | .[500000000] = 1"); pid != 0 {
		t.Errorf("the process is still there after %s", got)
	}
	if got, _ := run(".a"); got != "1 <nil>" {
		t.Error(got)
	}
}

func TestExplainFindsTheValueThatAConditionMet(t *testing.T) {
	var s Session
	defer s.Close()
	for expr, want := range map[string]string{
		".days | length == 7":                  ".days | length is 3, not 7",
		"7 == (.days | length)":                "(.days | length) is 3, not 7",
		".days[] < 2":                          ".days[] is 2, not ",
		".days[] | . != 3":                     ".days[] is 3, not ",
		`.unit == "C" and (.days[0] > 1)`:      ".days[0] is 1, not ",
		`.unit | test("C") | not`:              ".unit is \"C\", not ",
		".unit as $u | .days | .[0] == $u":     ".days | .[0] is 1, not \"C\"",
		"def n: length; .days | n == 1 # note": ".days | n is 3, not 1",
		".done":                                ".done is false, not ",
	} {
		miss, _ := s.Explain(t.Context(), mustCompile(t, expr), rawjson.Value(`{"days":[1,2,3],"unit":"C","done":false}`))
		if got := fmt.Sprintf("%s is %s, not %s", miss.Subject, miss.Met, miss.Wanted); got != want {
			t.Errorf("%s: got %s, want %s", expr, got, want)
		}
	}
}
