// Package connecttest prepares connections for tests.
package connecttest

import (
	"log/slog"
	"testing"

	"mcpscope/internal/config"
	"mcpscope/internal/connect"
	"mcpscope/internal/transcript"
)

// Settings returns the default settings, with a data folder of the test's own.
func Settings(t testing.TB) *config.Config {
	settings := &config.Config{Settings: config.Default()}
	settings.DataDir = t.TempDir()
	return settings
}

// Visitor returns the policy of a visitor, and makes the settings those of a shared console.
func Visitor(settings *config.Config) connect.Policy {
	settings.PublicURL = "https://console.test"
	return connect.ForBrowser(settings, "visitor", slog.New(slog.DiscardHandler))
}

// To returns a connection of the command line, with the default settings. It ends with the test.
func To(t testing.TB, profile connect.Profile) *connect.Connection {
	t.Helper()
	return Prepare(t, connect.ForCommandLine(Settings(t)), profile, connect.Output{})
}

// Prepare returns a connection that ends with the test.
func Prepare(t testing.TB, policy connect.Policy, profile connect.Profile, out connect.Output) *connect.Connection {
	t.Helper()
	c, err := policy.Prepare(profile, out)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// Inspected is To with an Inspector, as the commands have.
func Inspected(t testing.TB, profile connect.Profile, inspector transcript.Inspector) *connect.Connection {
	t.Helper()
	return Prepare(t, connect.ForCommandLine(Settings(t)), profile, connect.Output{Inspector: inspector})
}
