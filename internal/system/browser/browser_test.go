package browser

import (
	"slices"
	"testing"
)

func TestURLStaysOneArgument(t *testing.T) {
	const address = "http://127.0.0.1/a?b=1&c=$(d) e"
	for chosen, want := range map[string][]string{
		"viewer --new-tab":    {"viewer", "--new-tab", address},
		"'my viewer' %s --go": {"my viewer", address, "--go"},
		"viewer 'open %s'":    {"viewer", "open %s", address},
	} {
		if got, err := command(chosen, address); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %q, %v", chosen, got, err)
		}
	}
}

func TestOnlyWebURLsAreOpened(t *testing.T) {
	t.Setenv("BROWSER", "go version")
	for _, address := range []string{"javascript:void(0)", "file:///notes.txt", "--flag", "http:opaque"} {
		if Open(address) == nil {
			t.Errorf("%s was opened", address)
		}
	}
}
