package suggest

import "testing"

func TestNearestFindsWhatWasMeant(t *testing.T) {
	names := []string{"find", "read_file", "read_files", "list_directory", "s"}
	for typed, want := range map[string]string{
		"fnid": "find", "readFile": "read_file", "reed_files": "read_files", "directory": "list_directory", "z": "s", "weather": "", "": "",
	} {
		if got := Nearest(typed, names); got != want {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
	if got := Hint("fnid", names) + Hint("weather", names); got != `; did you mean "find"?` {
		t.Errorf("hints: %q", got)
	}
}
