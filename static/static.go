// Package static holds the console's style sheets, scripts and icon.
package static

import (
	"bytes"
	"embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

//go:embed *.css *.js *.svg
var files embed.FS

type bundle struct {
	version string
	content map[string][]byte
}

// assets joins the style sheets into app.css, so that a page needs one request for them.
var assets = sync.OnceValue(func() bundle {
	b, sum := bundle{content: map[string][]byte{}}, crc32.NewIEEE()
	// Reading an embedded file cannot fail.
	names, _ := fs.Glob(files, "*")
	// The other sheets build on these, and so come after them.
	foundation := []string{"base.css", "layout.css", "parts.css"}
	for _, name := range append(foundation, slices.DeleteFunc(names, func(name string) bool { return slices.Contains(foundation, name) })...) {
		content, _ := files.ReadFile(name)
		sum.Write(content)
		if path.Ext(name) == ".css" {
			name = "app.css"
		}
		b.content[name] = append(b.content[name], content...)
	}
	b.version = fmt.Sprintf("%08x", sum.Sum32())
	return b
})

// Path returns the path under which Handler serves the files. It changes with their content, so
// browsers may keep them for ever.
func Path() string { return "/static/" + assets().version }

// File returns the content of a script.
func File(name string) []byte { return assets().content[name] }

// Handler serves the files under /static/.
func Handler() http.Handler {
	types := map[string]string{".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Base(r.URL.Path)
		content, ok := assets().content[name]
		if !ok {
			http.NotFound(w, r)
			return
		}
		if strings.HasPrefix(r.URL.Path, Path()+"/") {
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		w.Header().Set("Content-Type", types[path.Ext(name)])
		http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
	})
}
