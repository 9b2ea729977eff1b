// Package owner finds the package that installed a file, from the records of npm, Homebrew and dpkg.
// It runs none of them.
package owner

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"mcpscope/internal/catalog/inspect"
	"mcpscope/internal/wire/rawjson"
)

const maxRecord = 1 << 20

// Package is a manager's record of something that it installed. It is zero where there is no record.
type Package struct {
	Manager     string // npm, homebrew or dpkg
	Name        string
	Version     string // without the packager's epoch and revision
	Description string
}

// ByLocation returns the npm or Homebrew package that a command lies in. links are the steps from the
// command to its real file.
func ByLocation(links []string) Package {
	target := filepath.ToSlash(links[len(links)-1])
	if p := npm(target); p.Name != "" {
		return p
	}
	return homebrew(target)
}

var npmShimTarget = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%~?dp0%?\\([^"\r\n]+)"\s+%\*`) })

func npm(target string) Package {
	if strings.EqualFold(filepath.Ext(target), ".cmd") { // on Windows npm writes these in place of links
		if m := npmShimTarget().FindSubmatch(inspect.ReadStart(target, 4096)); m != nil {
			target = filepath.ToSlash(filepath.Join(filepath.Dir(target), strings.ReplaceAll(string(m[1]), `\`, "/")))
		}
	}
	const modules = "/node_modules/"
	at := strings.LastIndex(target, modules)
	if at < 0 {
		return Package{}
	}
	root, inside := target[:at+len(modules)], strings.Split(target[at+len(modules):], "/")
	folder := inside[0]
	if strings.HasPrefix(folder, "@") && len(inside) > 1 {
		folder += "/" + inside[1]
	}
	manifest, _ := rawjson.Parse(inspect.ReadStart(root+folder+"/package.json", maxRecord), 0)
	return Package{"npm", manifest.Get("name").Text(), manifest.Get("version").Text(), manifest.Get("description").Text()}
}

var (
	keg         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^.*/(?:Cellar|Caskroom)/([^/]+)/([^/]+?)(?:_\d+)?/`) })
	formulaDesc = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^\s*desc "(.*)"`) })
)

func homebrew(target string) Package {
	if !strings.Contains(target, "/Cellar/") && !strings.Contains(target, "/Caskroom/") {
		return Package{}
	}
	m := keg().FindStringSubmatch(target)
	if m == nil {
		return Package{}
	}
	p := Package{Manager: "homebrew", Name: m[1], Version: m[2]}
	if desc := formulaDesc().FindSubmatch(inspect.ReadStart(m[0]+".brew/"+p.Name+".rb", maxRecord)); desc != nil {
		p.Description = strings.ReplaceAll(string(desc[1]), `\"`, `"`)
	}
	return p
}

// Dpkg reads dpkg's database at first use, and again when it changes. It is safe for concurrent use.
type Dpkg struct {
	Folder string // /var/lib/dpkg

	mu       sync.Mutex
	changed  time.Time
	packages map[string]Package
	owners   map[string]string // package names by path
}

// Owner returns the package of the first of the links that one owns.
func (d *Dpkg) Owner(links []string) Package {
	status, err := os.Stat(filepath.Join(d.Folder, "status"))
	if err != nil {
		return Package{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.owners == nil || !status.ModTime().Equal(d.changed) {
		d.changed = status.ModTime()
		d.load()
	}
	for _, path := range links {
		name, ok := d.owners[path]
		// Where /bin is a link to /usr/bin, packages may still list /bin.
		if old := strings.TrimPrefix(path, "/usr"); !ok && d.owners[old] != "" && sameFile(old, path) {
			name = d.owners[old]
		}
		if p, ok := d.packages[name]; ok {
			return p
		}
	}
	return Package{}
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (d *Dpkg) load() {
	d.packages, d.owners = map[string]Package{}, map[string]string{}
	buffer := make([]byte, 64<<10)
	eachLine := func(file string, use func([]byte)) {
		f, err := inspect.Open(filepath.Join(d.Folder, file))
		if err != nil {
			return
		}
		defer f.Close()
		lines := bufio.NewScanner(f)
		lines.Buffer(buffer, maxRecord)
		for lines.Scan() {
			use(lines.Bytes())
		}
	}
	var p Package
	eachLine("status", func(line []byte) {
		switch key, value, _ := bytes.Cut(line, []byte(": ")); string(key) {
		case "Package":
			p = Package{Manager: "dpkg", Name: string(value)}
		case "Version":
			p.Version = upstream(string(value))
		case "Description":
			p.Description = string(value)
		default:
			return
		}
		d.packages[p.Name] = p
	})
	files, _ := os.ReadDir(filepath.Join(d.Folder, "info"))
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), ".list"); ok {
			name, _, _ = strings.Cut(name, ":") // the architecture
			eachLine("info/"+file.Name(), func(path []byte) {
				if mayBeCommand(path) {
					d.owners[string(path)] = name
				}
			})
		}
	}
	// A diversion is three lines: a path, where its first owner's file went, and who took its place.
	var lines []string
	eachLine("diversions", func(line []byte) { lines = append(lines, string(line)) })
	for ; len(lines) >= 3; lines = lines[3:] {
		d.owners[lines[0]] = lines[2]
	}
}

// mayBeCommand spares the memory that the paths of all documents, headers and libraries would take.
func mayBeCommand(path []byte) bool {
	folder := path[:bytes.LastIndexByte(path, '/')+1]
	return bytes.HasSuffix(folder, []byte("bin/")) || bytes.HasSuffix(folder, []byte("/games/")) ||
		bytes.IndexByte(path, '.') < 0 && !bytes.HasPrefix(path, []byte("/usr/share/")) && bytes.Count(folder, []byte("/")) <= 4
}

// upstream turns 1:2.39.5+dfsg-0+deb12u2 into 2.39.5.
func upstream(version string) string {
	if _, rest, ok := strings.Cut(version, ":"); ok {
		version = rest
	}
	if at := strings.LastIndexByte(version, '-'); at > 0 {
		version = version[:at]
	}
	for _, repacked := range []string{"+dfsg", "~dfsg", ".dfsg", "+ds", "+deb"} {
		version, _, _ = strings.Cut(version, repacked)
	}
	return version
}
