//go:build e2e

package drive

import (
	"context"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
)

// App waits for the page's MCP App, and returns its frame to be used like a page. The frame must be of another site than
// the frame around it, or sandboxed.
func (b *Browser) App() *Browser {
	b.T.Helper()
	const frame = `document.querySelector("#app-stage iframe")`
	b.Until(frame)
	_, ticket, _ := strings.Cut(Eval[string](b, frame+".src"), "/frame/")
	for deadline := time.Now().Add(waitLimit); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		targets, err := chromedp.Targets(b.Ctx)
		if err != nil {
			b.fail("%v", err)
		}
		for _, target := range targets {
			if !strings.HasSuffix(target.URL, "/app/"+ticket) {
				continue
			}
			// Cancelling would close the whole page. The context ends with the browser's.
			ctx, stop := chromedp.NewContext(b.Ctx, chromedp.WithTargetID(target.TargetID))
			context.AfterFunc(b.Ctx, stop)
			if err := chromedp.Do(ctx); err != nil {
				b.fail("reaching the app: %v", err)
			}
			return &Browser{T: b.T, Ctx: ctx}
		}
	}
	b.fail("the app's frame never came")
	return nil
}
