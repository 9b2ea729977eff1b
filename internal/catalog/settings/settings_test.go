package settings

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestIncludedFoldersReplaceOrPrecedeThePath(t *testing.T) {
	for variables, want := range map[string][]string{
		"":                              {"p", "", "q"},
		"CLICATALOG_INCLUDE_PATHS=a:b:": {"a", "b"},
		"CLICATALOG_INCLUDE_PATHS=a CLICATALOG_ALSO_SCAN_PROCESS_PATH=TRUE": {"a", "p", "", "q"},
		"CLICATALOG_INCLUDE_PATHS= CLICATALOG_ALSO_SCAN_PROCESS_PATH=0":     {"p", "", "q"},
	} {
		s, err := Read(strings.Fields(strings.ReplaceAll("PATH=p::q "+variables, ":", string(os.PathListSeparator))), false)
		if err != nil || !slices.Equal(s.Path.Folders, want) {
			t.Errorf("%s gave %q, %v", variables, s.Path.Folders, err)
		}
	}
}

func TestEveryBadVariableIsNamed(t *testing.T) {
	bad := []string{
		"CLICATALOG_PAGE_SIZE=0", "CLICATALOG_ONLINE_INSTALL_TIMEOUT_MS=1s", "CLICATALOG_ONLINE_INSTALL_SEARCH=off", "CLICATALOG_EXECUTION_POLICY=always",
		"CLICATALOG_ALSO_SCAN_PROCESS_PATH=2", "CLICATALOG_EXEC_DENYLIST=a:b", "CLICATALOG_CACHE_PATH=" + t.TempDir(),
	}
	_, err := Read(bad, false)
	for _, pair := range bad {
		if name, _, _ := strings.Cut(pair, "="); err == nil || !strings.Contains(err.Error(), name+" is ") {
			t.Errorf("%s is not named in %v", name, err)
		}
	}
}

func TestAMisspeltVariableGetsAWarning(t *testing.T) {
	s, err := Read([]string{"CLICATALOG_EXEC_DENY_LIST=a"}, false)
	if err != nil || len(s.Warnings) != 1 || !strings.Contains(s.Warnings[0], `"EXEC_DENYLIST"`) {
		t.Error(s.Warnings, err)
	}
}

func TestWindowsVariablesHaveAnyCase(t *testing.T) {
	s, _ := Read([]string{"Path=p", "PathExt=.EXE;.Cmd;"}, true)
	if !slices.Equal(s.Path.Folders, []string{"p"}) || !slices.Equal(s.Path.Extensions, []string{".exe", ".cmd"}) {
		t.Error(s.Path.Folders, s.Path.Extensions)
	}
}
