//go:build e2e

package drive

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"mcpscope/internal/e2e/peer"
)

// Look checks the open page in light and dark, wide and narrow: axe-core finds no serious fault,
// and nothing sticks out sideways. If E2E_SHOTS names a folder, it saves a screenshot of each there.
func (b *Browser) Look(name string) {
	b.T.Helper()
	axe, err := os.ReadFile(filepath.Join(peer.Modules(b.T), "axe-core", "axe.min.js"))
	if err != nil {
		b.T.Fatal(err)
	}
	Eval[bool](b, string(axe)+"\n;true")
	shots := os.Getenv("E2E_SHOTS")
	for _, view := range []struct {
		scheme        string
		width, height int64
	}{{"dark", 400, 860}, {"light", 400, 860}, {"dark", 1440, 900}, {"light", 1440, 900}} {
		if shots == "" && (view.scheme == "dark") == (view.width > 400) {
			continue
		}
		label := fmt.Sprintf("%s-%s-%d", name, view.scheme, view.width)
		b.Do(chromedp.EmulateViewport(view.width, view.height))
		b.scheme(view.scheme)
		if shots != "" {
			b.screenshot(filepath.Join(shots, label+".png"))
		}
		if over := Eval[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
			b.T.Errorf("%s is %d px too wide", label, over)
		}
		for _, fault := range Eval[[]string](b, `axe.run({resultTypes: ["violations"]}).then(r => r.violations
			.filter(v => v.impact === "serious" || v.impact === "critical")
			.map(v => v.id + ": " + v.nodes.slice(0, 3).map(n => n.html.slice(0, 150) + " " + n.failureSummary).join("; ")))`) {
			b.T.Errorf("%s: %s", label, fault)
		}
	}
}

func (b *Browser) scheme(name string) {
	b.T.Helper()
	params := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}}
	if _, err := chromedp.Call(b.Ctx, emulation.SetEmulatedMedia, params); err != nil {
		b.T.Fatal(err)
	}
}

func (b *Browser) screenshot(path string) {
	b.T.Helper()
	image, err := chromedp.Run(b.Ctx, chromedp.FullScreenshot(100))
	if err == nil {
		err = os.WriteFile(path, image, 0o644)
	}
	if err != nil {
		b.T.Fatal(err)
	}
}
