package views

import (
	"net/url"
	"slices"
	"strconv"

	"mcpscope/internal/console/workspace"
)

// chipLabelShown is about how many characters of a label a chip has room for.
const chipLabelShown = 12

func looksAlike(a, b string) bool {
	start := func(text string) string {
		runes, _ := first([]rune(text), chipLabelShown)
		return string(runes)
	}
	return start(a) == start(b)
}

// Distinction returns what tells a connection from the others whose labels look like its own, or "" if there are
// none. It is the first fact that none of them shares, or else the connection's number.
func Distinction(c workspace.Status, all []workspace.Status) string {
	alike := slices.DeleteFunc(slices.Clone(all), func(o workspace.Status) bool { return o.ID == c.ID || !looksAlike(o.Label, c.Label) })
	if len(alike) == 0 {
		return ""
	}
	for _, fact := range []func(workspace.Status) string{
		func(s workspace.Status) string { return pick(s.RunsSaved, "saved calls", "") },
		func(s workspace.Status) string { return string(s.Transport) },
		func(s workspace.Status) string { return s.Profile.Revision },
		tellingHost,
	} {
		if own := fact(c); own != "" && !slices.ContainsFunc(alike, func(o workspace.Status) bool { return fact(o) == own }) {
			return clip(own, 30)
		}
	}
	return "#" + strconv.Itoa(c.Number)
}

// tellingHost is "" where the host says nothing new: the demo's port is arbitrary.
func tellingHost(s workspace.Status) string {
	u, err := url.Parse(s.Endpoint)
	if err != nil || s.Profile.Demo != "" || u.Host == s.Label {
		return ""
	}
	return u.Host
}
