package compat

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A file under json/ names the sources of one kind of output, and then its fields:
//
//	$ COMMAND     a shell command that prints JSON
//	GET PATH      a request to the console that returns JSON
//	POST PATH     a request that prepares the console, as in routes.txt
//	.PATH TYPE    a field that at least one of the sources must give; [] is any element
func TestReleasedJSONFieldsExist(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		variables := newSandbox(t).variables(t, release)
		for _, file := range glob(t, filepath.Join(release, "json", "*.txt")) {
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Parallel()
				lines := readLines(t, file)
				found := collectFields(t, lines, variables)
				for _, line := range lines {
					if line[0] == '.' && !found[line] {
						t.Errorf("the JSON field %q is missing, or has another type", line)
					}
				}
			})
		}
	})
}

// collectFields runs the sources among the lines, and returns each ".PATH TYPE" in their output.
func collectFields(t *testing.T, lines []string, variables map[string]string) map[string]bool {
	s := newSandbox(t)
	for name, value := range variables {
		s.env = append(s.env, name+"="+value)
	}
	var c *console
	found := map[string]bool{}
	for _, line := range lines {
		var got result
		kind, rest, _ := strings.Cut(line, " ")
		switch kind {
		case "$":
			got = s.run(t, "", "sh", "-c", rest)
		case "GET", "POST":
			if c == nil {
				c = openConsole(t, s)
			}
			_, got.stdout = c.send(t, kind, os.Expand(rest, func(name string) string { return variables[name] }))
		}
		if kind == "POST" || kind[0] == '.' {
			continue
		}
		var value any
		if err := json.Unmarshal([]byte(got.stdout), &value); err != nil {
			t.Fatalf("%s gave no JSON: %v\n%s", line, err, got.stderr)
		}
		addFields(found, "", value)
	}
	return found
}

func addFields(found map[string]bool, path string, value any) {
	kind := "null"
	switch value := value.(type) {
	case map[string]any:
		kind = "object"
		for key, member := range value {
			addFields(found, path+"."+key, member)
		}
	case []any:
		kind = "array"
		for _, element := range value {
			addFields(found, path+"[]", element)
		}
	case string:
		kind = "string"
	case float64:
		kind = "number"
	case bool:
		kind = "boolean"
	}
	found["."+strings.TrimPrefix(path, ".")+" "+kind] = true
}
