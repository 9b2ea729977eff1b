package probe_test

import (
	"strings"
	"testing"

	"mcpscope/internal/catalog/probe"
)

func TestRefusalNamesTheRuleThatForbidsARun(t *testing.T) {
	onDemand := probe.Policy{Mode: probe.OnDemand, Denied: []string{"Curl"}}
	allowlist := probe.Policy{Mode: probe.Allowlist, Allowed: []string{"git", "rm", "alias"}}
	for _, c := range []struct {
		policy      probe.Policy
		links, want string
	}{
		{onDemand, "/bin/git", ""},
		{onDemand, "/bin/rmate", ""},
		{onDemand, "/bin/mkfs.ext4", "mkfs is never run"},
		{onDemand, "/bin/SHUTDOWN.EXE", "shutdown is never run"},
		{onDemand, "/bin/fetch /opt/curl.exe", "curl.exe is in CLICATALOG_EXEC_DENYLIST"},
		{onDemand, "/bin/tool.CMD", "needs a shell"},
		{allowlist, "/bin/git /opt/git-2", ""},
		{allowlist, "/bin/other /bin/git", "not in CLICATALOG_EXEC_ALLOWLIST"},
		{allowlist, "/bin/rm", "rm is never run"},
		{allowlist, "/bin/alias /sbin/reboot", "reboot is never run"},
		{probe.Policy{Mode: probe.Never, Allowed: []string{"git"}}, "/bin/git", "POLICY is never"},
	} {
		got := c.policy.Refusal(strings.Fields(c.links))
		if !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s under %s: got %q, want %q", c.links, c.policy.Mode, got, c.want)
		}
	}
}
