//go:build e2e

// Package suite runs the client scenarios of the MCP conformance suite against our binary.
package suite

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

func buildDriver(t *testing.T) string {
	t.Helper()
	driver := filepath.Join(t.TempDir(), "driver")
	build := exec.Command("go", "build", "-tags", "e2e", "-o", driver, "./driver")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // so that it shares the compiled packages of the other programs
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return target.Join([]string{driver, peer.Binary(t, "mcpscope")})
}

func runSuite(t *testing.T, driver, loginFlags string, args ...string) string {
	t.Helper()
	line := peer.NPM(t, "conformance", append([]string{"client", "--command", driver, "--timeout", "120000"}, args...)...)
	cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "LOGIN_FLAGS="+loginFlags, "NO_COLOR=1")
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestEveryRequiredClientScenarioPasses(t *testing.T) {
	driver := buildDriver(t)
	// A scenario with a warning does not match.
	clean := regexp.MustCompile(`(?m)^✓ (\S+): [1-9]\d* passed, 0 failed$`)
	for revision, want := range map[string]struct{ all, auth int }{"2025-11-25": {18, 14}, "2026-07-28": {32, 25}} {
		t.Run(revision, func(t *testing.T) {
			output := runSuite(t, driver, "", "--requirements", revision)
			_, unscored, _ := strings.Cut(output, "Not scored for")
			var all, auth int
			for _, match := range clean.FindAllStringSubmatch(output, -1) {
				if !strings.Contains(unscored, " "+match[1]+" (") {
					all++
					auth += strings.Count(match[1], "auth/")
				}
			}
			if all != want.all || auth != want.auth {
				t.Errorf("%d of %d passed, and %d of %d about authorization:\n%s", all, want.all, auth, want.auth, output)
			}
		})
	}
}

func TestOptionalSignInScenariosPass(t *testing.T) {
	driver := buildDriver(t)
	for scenario, flags := range map[string]string{
		"auth/client-credentials-basic":             "--client-credentials",
		"auth/client-credentials-jwt":               "--client-credentials",
		"auth/2025-03-26-oauth-metadata-backcompat": "",
		"auth/2025-03-26-oauth-endpoint-fallback":   "--protocol 2025-03-26",
	} {
		t.Run(scenario, func(t *testing.T) { runSuite(t, driver, flags, "--scenario", scenario) })
	}
}

func TestSchemaSurvivesDescribeAndCall(t *testing.T) {
	runSuite(t, buildDriver(t), "", "--scenario", "json-schema-2020-12-preservation")
}
