package owner

import (
	"os"
	"path/filepath"
	"testing"
)

func tree(t *testing.T, files map[string]string) (root string) {
	root = t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestAWindowsShimLeadsToItsNPMPackage(t *testing.T) {
	root := tree(t, map[string]string{
		"kit.cmd":                       `IF EXIST "%dp0%\node.exe" ()` + "\r\n" + `"%_prog%"  "%dp0%\node_modules\kit\bin\kit.js" %*`,
		"node_modules/kit/package.json": `{"name":"kit","version":"1.0.0"}`,
	})
	got := ByLocation([]string{filepath.Join(root, "kit.cmd")})
	if got != (Package{"npm", "kit", "1.0.0", ""}) {
		t.Error(got)
	}
}

func TestDpkgFollowsAlternativesAndDiversions(t *testing.T) {
	d := Dpkg{Folder: tree(t, map[string]string{
		"status":        "Package: new\nVersion: 2.0-rc1-3\n\nPackage: old\nVersion: 1\n",
		"info/new.list": "/usr/bin/saw\n", "info/old.list": "/usr/bin/saw\n/usr/bin/axe\n/usr/bin/awl\n",
		"diversions": "/usr/bin/saw\n/usr/bin/saw.old\nnew\n/usr/bin/awl\n/usr/bin/awl.real\n:\n",
	})}
	for target, want := range map[string]string{"/usr/bin/saw": "2.0-rc1", "/usr/bin/axe": "1", "/usr/bin/awl": "", "/opt/bin/axe": ""} {
		if got := d.Owner([]string{"/usr/bin/cut", "/etc/alternatives/cut", target}); got.Version != want {
			t.Errorf("%s: %v", target, got)
		}
	}
}
