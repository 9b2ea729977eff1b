package oauth_test

import (
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"mcpscope/internal/oauth"
)

var challengeLines = []struct{ line, want, fault string }{
	{`Bearer`, `[{Bearer  map[]}]`, ""},
	{`Basic realm="a, b", Bearer Scope = "x \"y\""`, `[{Basic  map[realm:[a, b]]} {Bearer  map[scope:[x "y"]]}]`, ""},
	{`Negotiate YWJj==, , Bearer error=invalid_token`, `[{Negotiate YWJj== map[]} {Bearer  map[error:[invalid_token]]}]`, ""},
	{`Bearer realm="resource_metadata=\"x\""`, `[{Bearer  map[realm:[resource_metadata="x"]]}]`, ""},
	{`Bearer a="1" b="2"`, `[{Bearer  map[a:[1] b:[2]]}]`, "comma"},
	{`Bearer a=http://h/p`, `[{Bearer  map[a:[http://h/p]]}]`, "double quotes"},
	{`Bearer a="1`, `[{Bearer  map[a:[1]]}]`, "never closed"},
	{`a="1"`, `[{Bearer  map[a:[1]]}]`, "scheme"},
}

func TestChallengesAreReadEvenPastAFault(t *testing.T) {
	for _, c := range challengeLines {
		got, err := oauth.ParseChallenges(c.line)
		if fmt.Sprint(got) != c.want || (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("%s: %v, %v", c.line, got, err)
		}
	}
}

func format(challenges []oauth.Challenge) string {
	var parts []string
	for _, c := range challenges {
		var params []string
		for _, name := range slices.Sorted(maps.Keys(c.Params)) {
			for _, value := range c.Params[name] {
				params = append(params, name+`="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value)+`"`)
			}
		}
		parts = append(parts, c.Scheme+" "+strings.Join(params, ", "))
	}
	return strings.Join(parts, ", ")
}

func TestWrittenChallengesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.StringMatching(`[a-z_]{1,6}`)
		var want []oauth.Challenge
		for range rapid.IntRange(1, 3).Draw(t, "challenges") {
			c := oauth.Challenge{Scheme: name.Draw(t, "scheme"), Params: url.Values{}}
			for range rapid.IntRange(0, 3).Draw(t, "params") {
				c.Params.Add(name.Draw(t, "name"), rapid.String().Draw(t, "value"))
			}
			want = append(want, c)
		}
		if got, err := oauth.ParseChallenges(format(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s: %v, %v", format(want), got, err)
		}
	})
}

func FuzzParseChallenges(f *testing.F) {
	for _, c := range challengeLines {
		f.Add(c.line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		read, _ := oauth.ParseChallenges(line)
		if again, err := oauth.ParseChallenges(format(read)); err != nil || format(again) != format(read) {
			t.Errorf("%q was read as %v, and that as %v, %v", line, read, again, err)
		}
	})
}
