// Package owner finds the package that installed a file, from the records of npm, Homebrew and dpkg.
// It runs none of them.
package owner

import (
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"mcpscope/internal/catalog/inspect"
	"mcpscope/internal/wire/rawjson"
)

const maxRecord = 1 << 20

// Package is a manager's record of something that it installed.
type Package struct {
	Manager     string // npm, homebrew or dpkg
	Name        string
	Version     string // without the packager's epoch and revision
	Description string
}

// ByLocation returns the npm or Homebrew package that a command lies in. links are the steps from the
// command to its real file.
func ByLocation(links []string) (Package, bool) {
	target := filepath.ToSlash(links[len(links)-1])
	if p, ok := npm(target); ok {
		return p, true
	}
	return homebrew(target)
}

var npmShimTarget = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%~?dp0%?\\([^"\r\n]+)"\s+%\*`) })

func npm(target string) (Package, bool) {
	if strings.EqualFold(filepath.Ext(target), ".cmd") { // on Windows npm writes these in place of links
		if m := npmShimTarget().FindSubmatch(inspect.ReadStart(target, 4096)); m != nil {
			target = filepath.ToSlash(filepath.Join(filepath.Dir(target), strings.ReplaceAll(string(m[1]), `\`, "/")))
		}
	}
	const modules = "/node_modules/"
	at := strings.LastIndex(target, modules)
	if at < 0 {
		return Package{}, false
	}
	root, inside := target[:at+len(modules)], strings.Split(target[at+len(modules):], "/")
	folder := inside[0]
	if strings.HasPrefix(folder, "@") && len(inside) > 1 {
		folder += "/" + inside[1]
	}
	manifest, _ := rawjson.Parse(inspect.ReadStart(root+folder+"/package.json", maxRecord), 0)
	p := Package{"npm", manifest.Get("name").Text(), manifest.Get("version").Text(), manifest.Get("description").Text()}
	return p, p.Name != ""
}

var (
	keg         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^.*/(?:Cellar|Caskroom)/([^/]+)/([^/]+?)(?:_\d+)?/`) })
	formulaDesc = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*desc "(.*)"`) })
)

func homebrew(target string) (Package, bool) {
	if !strings.Contains(target, "/Cellar/") && !strings.Contains(target, "/Caskroom/") {
		return Package{}, false
	}
	m := keg().FindStringSubmatch(target)
	if m == nil {
		return Package{}, false
	}
	p := Package{Manager: "homebrew", Name: m[1], Version: m[2]}
	if desc := formulaDesc().FindSubmatch(inspect.ReadStart(m[0]+".brew/"+p.Name+".rb", maxRecord)); desc != nil {
		p.Description = strings.ReplaceAll(string(desc[1]), `\"`, `"`)
	}
	return p, true
}
