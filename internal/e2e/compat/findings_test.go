package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
)

// No command lists every finding code, so this test looks for them in the source.
func TestReleasedFindingCodesExist(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		literals := stringLiterals(t)
		for _, code := range readLines(t, release, "findings.txt") {
			if !literals[code] {
				t.Errorf("the finding code %q is missing: no Go file of the product has it as a string", code)
			}
		}
	})
}

// stringLiterals returns the strings in the product's Go files. It leaves out the tests and the
// demo, which name codes that they do not report.
func stringLiterals(t *testing.T) map[string]bool {
	literals := map[string]bool{}
	root := peer.Root()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return err
		}
		name := entry.Name()
		if entry.IsDir() && (name[0] == '.' || slices.Contains([]string{"bin", "dist", "testdata", "e2e", "demo", "demoauth"}, name)) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value) // the parser has checked it
				literals[text] = true
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return literals
}

// The demo refuses to start with a code that it does not know.
func TestDemoStartsWithEachReleasedBreakCode(t *testing.T) {
	eachRelease(t, func(t *testing.T, release string) {
		s := newSandbox(t)
		for _, code := range readLines(t, release, "breaks.txt") {
			t.Run(code, func(t *testing.T) { s.serve(t, "demo", "--break", code) })
		}
	})
}
