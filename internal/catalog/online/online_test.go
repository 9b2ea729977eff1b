//go:build unix

package online_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/catalog/online"
)

// search asks a manager whose program is the given shell script.
func search(t *testing.T, manager, script, name string) ([]online.Offer, error) {
	program := filepath.Join(t.TempDir(), manager)
	if err := os.WriteFile(program, []byte("#!/bin/sh\n"+script), 0o700); err != nil {
		t.Fatal(err)
	}
	all := online.Managers(true)
	return all[slices.IndexFunc(all, func(m online.Manager) bool { return m.Name == manager })].Search(t.Context(), program, name)
}

func TestNPMOffersHaveTheConfidenceOfTheirEvidence(t *testing.T) {
	const missing = `{"error":{"code":"E404"}}`
	for _, c := range []struct {
		view, search string
		want         []online.Offer
	}{
		{`{"name":"frob","description":"Frobs","bin":{"frob":"x"}}`, `[]`, []online.Offer{{ID: "frob", Description: "Frobs", Confidence: 0.7}}},
		{`[{"name":"frob","bin":"x"}]`, `[]`, []online.Offer{{ID: "frob", Confidence: 0.7}}},
		{`{"name":"frob","bin":{"other":"x"}}`, `[]`, []online.Offer{{ID: "frob", Confidence: 0.4}}},
		{`{"name":"frob"}`, `[{"name":"frob-cli"},{"name":"frobs"}]`, []online.Offer{{ID: "frob-cli", Confidence: 0.3}}},
		{missing, `[{"name":"@a;b/frob"},{"name":"@frob/cli"}]`, []online.Offer{{ID: "@frob/cli", Confidence: 0.3}}},
		{missing, missing, nil},
	} {
		got, err := search(t, "npm", "case $1 in view) echo '"+c.view+"';; search) echo '"+c.search+"';; esac", "Frob")
		if err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s, %s: got %+v, %v", c.view, c.search, got, err)
		}
	}
}

func TestFailureOfNPMIsNamed(t *testing.T) {
	for script, want := range map[string]string{
		`echo '{"error":{"code":"ENOTFOUND"}}'; exit 1`: `reported "ENOTFOUND"`, "exit 1": "no error code", "echo '<html>'": "not JSON",
	} {
		if _, err := search(t, "npm", script, "frob"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", script, err)
		}
	}
}

func TestWingetGivesAtMostThreeRowsInAnyLanguage(t *testing.T) {
	got, err := search(t, "winget", `printf 'Nom ID Version\n-------\nFrob.js 2 Acme.Frob 2.0\nB B.B v1\nC C.C Unknown\nD D.D 1\n'`, "frob")
	if err != nil || len(got) != 3 || got[0] != (online.Offer{ID: "Acme.Frob", Description: "Frob.js 2", Confidence: 0.7}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNameThatIsNotAPackageNeverReachesTheManager(t *testing.T) {
	for _, name := range []string{"--global", "./frob", "frob.tgz", "frob@1", "git+ssh:frob", "a b", ""} {
		// A run would fail.
		if _, err := search(t, "npm", "exit 1", name); err != nil {
			t.Errorf("%q: %v", name, err)
		}
	}
}
