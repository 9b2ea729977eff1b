package apps

import (
	"cmp"
	"slices"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/system/buildinfo"
	"mcpscope/internal/wire/rawjson"
)

// Context is what the user has chosen for the app's surroundings, with the size of its frame.
type Context struct {
	Theme    string `json:"theme"`
	Locale   string `json:"locale"`
	TimeZone string `json:"timeZone"`
	Platform string `json:"platform"`
	// Width and Height are those in Mode.
	Mode   Mode  `json:"mode"`
	Width  int64 `json:"width"`
	Height int64 `json:"height"` // counts unless the app is inline
}

// Mode is a display mode.
type Mode string

const (
	Inline           Mode = "inline"
	Fullscreen       Mode = "fullscreen"
	PictureInPicture Mode = "pip"
)

// insistWait is shorter than a person needs to press a button of the app after the host's.
const insistWait = 500 * time.Millisecond

var allModes = []Mode{Inline, Fullscreen, PictureInPicture}

// usableModes leaves out those that an app which declares its modes does not name.
func (r *Run) usableModes() []Mode {
	return slices.DeleteFunc(slices.Clone(allModes), func(m Mode) bool { return m != Inline && r.modes != nil && !slices.Contains(r.modes, m) })
}

func (r *Run) setMode(mode Mode) {
	if slices.Contains(r.usableModes(), mode) {
		r.status.Mode = mode
		r.tellContext()
	}
}

// chooseMode takes the user's choice.
func (r *Run) chooseMode(mode Mode) {
	if mode != Inline {
		r.keptInline = false
	} else if r.status.Mode != Inline {
		r.leftModeAt = time.Now()
	}
	r.setMode(mode)
}

func (r *Run) requestMode(q *request) {
	mode := Mode(q.Params.Get("mode").Text())
	if !slices.Contains(allModes, mode) {
		r.refuseParams(q, "mode", `"inline", "fullscreen" or "pip"`)
		return
	}
	var found []finding.Finding
	if mode != Inline && !slices.Contains(r.modes, mode) {
		found = append(found, conformance.AppFault(conformance.AppModeUndeclared, string(mode), "It asked for %s. A host may refuse that.", mode))
	}
	r.keptInline = r.keptInline || mode != Inline && time.Since(r.leftModeAt) < insistWait
	// A change would move the buttons of an approval, perhaps under the pointer.
	if !r.keptInline && !r.asks() {
		r.setMode(mode)
	}
	r.succeed(q, rawjson.Object(rawjson.M("mode", rawjson.String(string(r.status.Mode)))), found...)
}

// hostContext returns the members that can change.
func (r *Run) hostContext() rawjson.Value {
	c := r.context
	height := rawjson.M("maxHeight", rawjson.Int(maxHeight))
	if r.status.Mode != Inline {
		height = rawjson.M("height", rawjson.Int(c.Height))
	}
	touch, insets := c.Platform == "mobile", `{"top":0,"right":0,"bottom":0,"left":0}`
	if touch && r.status.Mode == Fullscreen {
		insets = `{"top":47,"right":0,"bottom":34,"left":0}`
	}
	return rawjson.Object(
		rawjson.M("theme", rawjson.Optional(c.Theme)),
		rawjson.M("displayMode", rawjson.String(string(r.status.Mode))),
		rawjson.M("availableDisplayModes", rawjson.Strings([]string{string(Inline), string(Fullscreen), string(PictureInPicture)})),
		rawjson.M("containerDimensions", rawjson.Object(rawjson.M("width", rawjson.Int(c.Width)), height)),
		rawjson.M("locale", rawjson.Optional(c.Locale)),
		rawjson.M("timeZone", rawjson.Optional(c.TimeZone)),
		rawjson.M("userAgent", rawjson.String("mcpscope/"+buildinfo.Version)),
		rawjson.M("platform", rawjson.Optional(c.Platform)),
		rawjson.M("deviceCapabilities", rawjson.Object(rawjson.M("touch", rawjson.Bool(touch)), rawjson.M("hover", rawjson.Bool(!touch)))),
		rawjson.M("safeAreaInsets", rawjson.Value(insets)),
	)
}

// tellContext sends a running app what has changed. A new mode waits for the page, so that it comes with its size.
func (r *Run) tellContext() {
	if r.status.State != Running || cmp.Or(r.context.Mode, Inline) != r.status.Mode {
		return
	}
	now := r.hostContext()
	var changed []rawjson.Member
	for key, value := range now.Members() {
		if !value.Equal(r.told.Get(key)) {
			changed = append(changed, rawjson.M(key, value))
		}
	}
	r.told = now
	if len(changed) > 0 {
		r.notify(methodContextChanged, rawjson.Object(changed...))
	}
}
