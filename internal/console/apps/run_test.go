package apps_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"mcpscope/internal/console/apps"
	"mcpscope/internal/console/calls"
	"mcpscope/internal/mcp"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/rawjson"
)

const (
	input  = `tool-input {"arguments":{"city":"Zürich and the lake"}}`
	result = `tool-result {"content":[],"n":9007199254740993}`
)

func TestAnAppGetsNothingUntilItHasInitialized(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t)
		p.expect(p.tell(loaded, apps.Event{Kind: apps.ContextChanged, Context: apps.Context{Theme: "dark", Width: 400}}))
		replies := p.tell(initialize)
		context := replies[0].Result.Get("hostContext")
		if len(replies) != 1 || context.Get("theme").Text() != "dark" || context.Get("toolInfo").Get("tool").Get("name").Text() != "show" ||
			context.Get("styles").Get("variables").Len() != 76 {
			t.Errorf("got %d replies, with the context %s", len(replies), context)
		}
		p.expect(p.tell(initialized), input, result)
		p.expect(p.tell(initialized))

		var recorded []string
		for _, e := range p.memory.Entries() {
			if e.Source != transcript.App || e.Call != p.ID || e.Outcome != transcript.OK || e.IsMCP() {
				t.Errorf("the entry is %+v", e)
			}
			recorded = append(recorded, strings.TrimPrefix(e.Method, "ui/notifications/"))
		}
		if want := []string{"ui/initialize", "initialized", "tool-input", "tool-result", "initialized"}; !slices.Equal(recorded, want) || p.faults() != "" {
			t.Errorf("recorded %v, with the faults %q", recorded, p.faults())
		}
	})
}

func TestARunningCallEndsWithItsResultOrACancellation(t *testing.T) {
	for want, ending := range map[string]error{
		`tool-result {"isError":true}`:                                          nil,
		`tool-cancelled {"reason":"The call ended without a result (failed)."}`: errors.New("a path of this machine"),
	} {
		synctest.Test(t, func(t *testing.T) {
			call := calls.NewList(func() {}).Start(t.Context(), func(context.Context, mcp.Request) (r mcp.Result, err error) {
				time.Sleep(time.Hour)
				if ending == nil {
					r.Value = rawjson.Value(`{"isError":true}`)
				}
				return r, ending
			}, mcp.Request{}, nil)
			p := start(t, func(o *apps.Options) { o.Pending = call })
			p.expect(p.tell(initialize, initialized)[1:], input)
			if u := p.Next(t.Context(), p.has, 2*time.Hour); len(u.Messages) != 1 || u.Busy {
				t.Errorf("a page that waits got %+v", u)
			}
			p.expect(p.tell(), want)
		})
	}
}

func TestTheUserCanHaveTheInputStreamedOrTheCallCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, func(o *apps.Options) { o.Delivery = apps.Cancelled })
		p.expect(p.tell(initialize, initialized)[1:], input, `tool-cancelled {"reason":"The user cancelled the call."}`)

		p = start(t, func(o *apps.Options) { o.Delivery = apps.Streamed })
		p.expect(p.tell(initialize, initialized)[1:], `tool-input-partial {"arguments":{}}`)
		time.Sleep(time.Minute)
		rest := p.tell()
		p.expect(rest[len(rest)-3:], `tool-input-partial {"arguments":{"city":"Zürich and the la"}}`, input, result)
	})
}

func TestOnlyWhatHasChangedIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		same := apps.Context{Theme: "light", Locale: "de-CH", Platform: "web", Width: 500}
		p.expect(p.tell(apps.Event{Kind: apps.ContextChanged, Context: same}))
		same.Theme, same.TimeZone, same.Width = "dark", "Asia/Tokyo", 320
		p.expect(p.tell(apps.Event{Kind: apps.ContextChanged, Context: same}),
			`host-context-changed {"theme":"dark","containerDimensions":{"width":320,"maxHeight":900},"timeZone":"Asia/Tokyo"}`)
	})
}

func TestAnAppGetsOnlyTheModesThatItDeclares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t)
		p.tell(initializeWith(`{"availableDisplayModes":["inline","fullscreen"]}`), initialized)
		p.expect(p.tell(apps.Event{Kind: apps.ModeChosen, Text: "pip"}))
		p.expect(p.tell(requestOf(1, "ui/request-display-mode", `{"mode":"pip"}`)), `{"mode":"inline"}`)
		p.expect(p.tell(fullscreen), `{"mode":"fullscreen"}`)
		measured := apps.Context{Theme: "light", Locale: "de-CH", Platform: "web", Mode: apps.Fullscreen, Width: 1400, Height: 700}
		p.expect(p.tell(apps.Event{Kind: apps.ContextChanged, Context: measured}),
			`host-context-changed {"displayMode":"fullscreen","containerDimensions":{"width":1400,"height":700}}`)
	})
}

func TestAnAppIsToldBeforeItIsStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		p.tell(requestOf(1, "tools/call", `{"name":"write"}`))
		teardown := p.tell(apps.Event{Kind: apps.StopAsked})[0]
		if teardown.Method != "ui/resource-teardown" || p.Document() == nil {
			t.Fatalf("got %s", teardown.Raw)
		}
		p.tell(posted(`{"jsonrpc":"2.0","id":` + teardown.ID.String() + `,"result":{}}`))
		pending := slices.ContainsFunc(p.memory.Entries(), func(e *transcript.Entry) bool { return e.Outcome == transcript.Pending })
		if p.Status().State != apps.Stopped || p.Document() != nil || pending || p.faults() != "" {
			t.Errorf("the run is %+v; an entry is pending: %v", p.Status(), pending)
		}
		p.expect(p.tell(requestOf(2, "tools/call", `{"name":"look"}`)))
	})
}

func TestOnlyAReadOnlyToolRunsWithoutTheUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		p.expect(p.tell(requestOf(1, "tools/call", `{"name":"look","arguments":{"a":1},"_meta":{"secret":1},"task":{}}`)), `{"name":"look","arguments":{"a":1}}`)
		p.expect(p.tell(requestOf(2, "resources/read", `{"uri":"a://b"}`)), `{"uri":"a://b"}`)
		p.expect(p.tell(requestOf(3, "tools/call", `{"name":"hidden"}`)), "error -32000")
		for _, tool := range []string{"write", "erase", "unlisted"} {
			p.expect(p.tell(requestOf(4, "tools/call", `{"name":"`+tool+`"}`)))
			p.expect(p.answer(apps.Deny), "error -32000")
		}
		if got := p.server.got(); got != "look a://b" {
			t.Errorf("the server got %q", got)
		}
	})
}

func TestAllowingAToolForTheAppHoldsForThatToolAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		write, erase, written := requestOf(1, "tools/call", `{"name":"write"}`), requestOf(2, "tools/call", `{"name":"erase"}`), `{"name":"write","arguments":{}}`
		p.tell(write, write, write, erase)
		p.expect(p.answer(apps.AllowOnce), written)
		p.expect(p.answer(apps.AllowForApp), written, written)
		p.expect(p.tell(write), written)
		p.expect(p.tell(apps.Event{Kind: apps.TrustRevoked}, write))
		if got := p.server.got(); got != "write write write write" || len(p.Status().Approvals) != 2 {
			t.Errorf("the server got %q, and %d wait", got, len(p.Status().Approvals))
		}
	})
}

func TestTheAppOfAnOldCallRunsNoToolByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		trust := &apps.Trust{}
		for range 2 {
			p := running(t, func(o *apps.Options) { o.Trust = trust.ForEarlierCall() })
			p.expect(p.tell(requestOf(1, "tools/call", `{"name":"look"}`)))
			p.expect(p.answer(apps.AllowForApp), `{"name":"look","arguments":{}}`)
		}
		if got := trust.Allowed(); !slices.Equal(got, []string{"look"}) {
			t.Errorf("new calls are allowed %v", got)
		}
	})
}

func TestACallHasProgressAndCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		p.expect(p.tell(requestOf(1, "tools/call", `{"name":"slow","_meta":{"progressToken":7}}`)), `notifications/progress {"progressToken":7,"progress":1}`)
		p.expect(p.tell(notice("notifications/cancelled", `{"requestId":1}`)))
		p.tell(requestOf(2, "tools/call", `{"name":"write"}`))
		p.expect(p.tell(notice("notifications/cancelled", `{"requestId":2}`)))
		if u := p.Next(t.Context(), p.has, 0); u.Busy || len(p.Status().Approvals) > 0 {
			t.Errorf("something still waits: %+v", u)
		}
	})
}

func TestALinkWaitsForTheUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		p.expect(p.tell(requestOf(1, "ui/open-link", `{"url":"javascript:alert(1)"}`)), "error -32000")
		p.expect(p.tell(requestOf(2, "ui/open-link", `{"url":"https://a.example/"}`)))
		p.expect(p.answer(apps.AllowForApp), "{}")
		p.expect(p.tell(requestOf(3, "ui/open-link", `{"url":"https://a.example/"}`)))
	})
}

func TestTheModelsContextIsReplacedAndTheChatIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		for _, text := range []string{"one", "two"} {
			blocks := `"content":[{"type":"text","text":"` + text + `"}]`
			p.expect(p.tell(requestOf(1, "ui/message", `{"role":"user",`+blocks+`}`), requestOf(2, "ui/update-model-context", "{"+blocks+"}")), "{}", "{}")
		}
		if s := p.Status(); len(s.Chat) != 2 || !strings.Contains(s.ModelContext.Params.String(), "two") {
			t.Errorf("got %+v", s)
		}
	})
}

func TestSensitivePermissionsNeedTheUser(t *testing.T) {
	for _, sensitive := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := start(t, func(o *apps.Options) {
				o.Sensitive, o.Read.Result = sensitive, resource(connects, `{"ui":{"permissions":{"camera":{},"clipboardWrite":{},"usb":{}}}}`)
			})
			granted := p.tell(initialize)[0].Result.Get("hostCapabilities").Get("sandbox").Get("permissions")
			if granted.Get("camera").Exists() != sensitive || !granted.Get("clipboardWrite").Exists() || granted.Get("usb").Exists() {
				t.Errorf("with sensitive %v it got %s", sensitive, granted)
			}
		})
	}
}

var fullscreen = requestOf(9, "ui/request-display-mode", `{"mode":"fullscreen"}`)

func TestAnAppCannotMoveAnApprovalOrUndoTheUsersMode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, back := running(t), apps.Event{Kind: apps.ModeChosen, Text: "inline"}
		p.tell(requestOf(1, "tools/call", `{"name":"write"}`))
		p.expect(p.tell(fullscreen), `{"mode":"inline"}`)
		p.answer(apps.Deny)
		p.expect(p.tell(fullscreen, back), `{"mode":"fullscreen"}`)
		time.Sleep(time.Second)
		p.expect(p.tell(fullscreen, back, fullscreen), `{"mode":"fullscreen"}`, `{"mode":"inline"}`)
		time.Sleep(time.Minute)
		p.expect(p.tell(fullscreen), `{"mode":"inline"}`)
	})
}

func TestAnAppThatReloadsItselfBeginsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		call := calls.NewList(func() {}).Start(t.Context(), func(context.Context, mcp.Request) (mcp.Result, error) {
			time.Sleep(time.Second)
			return mcp.Result{Value: rawjson.Object()}, nil
		}, mcp.Request{}, nil)
		p := running(t, func(o *apps.Options) { o.Pending = call })
		p.tell(requestOf(1, "tools/call", `{"name":"write"}`))
		p.tell(initialize)
		time.Sleep(2 * time.Second)
		p.expect(p.tell())
		p.expect(p.tell(initialized), input, "tool-result {}")
		if len(p.Status().Approvals) > 0 {
			t.Error("a request of the earlier page still waits")
		}
	})
}

func TestRequestsAreStartedInTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t)
		p.tell(requestOf(1, "tools/call", `{"name":"look"}`), requestOf(2, "resources/read", `{"uri":"a://b"}`))
		if got := p.server.got(); got != "look a://b" {
			t.Errorf("the server got %q", got)
		}
	})
}

func TestTheUserIsNotAskedAboutACallThatCannotBeMade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := running(t, func(o *apps.Options) { o.Server = &server{closed: true} })
		p.expect(p.tell(requestOf(1, "tools/call", `{"name":"write"}`)), "error -32603")
		if !p.Status().NotOpen {
			t.Error("the page does not say why")
		}
	})
}

func TestOneRunCannotFillTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := start(t, func(o *apps.Options) {
			o.Read.Limits.StoreBytes, o.Call.Result.Value = 8<<20, rawjson.Object(rawjson.M("a", rawjson.String(strings.Repeat("a", 300<<10))))
		})
		for range 5 {
			p.tell(initialize, initialized)
		}
		if got := p.faults(); got != "fail app-message-limit" || p.Status().State != apps.Stopped {
			t.Errorf("it is %s, with %q", p.Status().State, got)
		}
	})
}
