package demos_test

import (
	"testing"

	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/console/demos"
	"mcpscope/internal/mcp/transport"
	"mcpscope/internal/target"
)

func failure(t *testing.T, address string) transport.Kind {
	_, err := connecttest.To(t, connect.Profile{Target: target.Target{URL: address}}).Open(t.Context(), connect.ClientOptions{NoStream: true})
	return transport.KindOf(err)
}

func TestEachHostRunsEachDemoOnceUntilItIsClosed(t *testing.T) {
	var host, other demos.Host
	defer other.Close()
	plain, _ := host.URL(demos.Plain)
	again, _ := host.URL(demos.Plain)
	protected, _ := host.URL(demos.OAuth)
	others, _ := other.URL(demos.Plain)
	if plain != again || plain == others || failure(t, plain) != "" || failure(t, protected) != transport.Unauthorized {
		t.Errorf("%q, again %q, protected %q, the other host's %q", plain, again, protected, others)
	}
	host.Close()
	if failure(t, plain) != transport.Refused || failure(t, others) != "" {
		t.Error("Close did not stop exactly its own demos")
	}
}

func TestANameSaysWhichFaultADemoHas(t *testing.T) {
	var host demos.Host
	defer host.Close()
	for name, exists := range map[string]bool{demos.Broken("pkce-no-s256"): true, demos.Broken("no-such-code"): false, "other": false} {
		if _, err := host.URL(name); (err == nil) != exists {
			t.Errorf("%s: %v", name, err)
		}
	}
	if code, protected := demos.Fault(demos.Broken("pkce-no-s256")); code != "pkce-no-s256" || !protected {
		t.Errorf("%q, %t", code, protected)
	}
}
