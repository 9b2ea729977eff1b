package conformance

import (
	"slices"

	"mcpscope/internal/mcp"
)

// appsSeen is what a check knows of a server's apps.
type appsSeen struct {
	hasApps          bool
	apps, appsJudged int // how many URIs the tools name, and of how many the HTML was judged
}

// judgeApps reads the resource of each app, and judges it with its tool. It calls no tool.
func (r *run) judgeApps() {
	tools := r.lists[mcp.Tools]
	if tools == nil || slices.Contains(r.Without, Tools) {
		return
	}
	var resources *mcp.List
	if l := r.lists[mcp.Resources]; l != nil {
		resources = l.List
	}
	read := map[string]bool{}
	for _, tool := range tools.Items {
		s := r.newState("", tools.Entries[:min(1, len(tools.Entries))])
		uri := judgeAppTool(s, tool)
		r.hasApps = r.hasApps || uri != "" || len(s.found) > 0
		if uri != "" && !read[uri] {
			read[uri] = true
			r.apps++
			r.judgeApp(s, AppRead{URI: uri, Resources: resources, Limits: r.target.Limits})
		}
		r.collect(s)
	}
}

// maxAppsRead bounds the time that a check spends on apps.
const maxAppsRead = 100

func (r *run) judgeApp(s *ruleState, read AppRead) {
	if r.apps == maxAppsRead+1 {
		s.rule, s.subject = ruleOf(codeIncomplete), Apps
		s.warn("Only the first %d apps were read.", maxAppsRead).Fix = ""
	}
	if r.apps > maxAppsRead || !r.ready() {
		return
	}
	read.Result, read.Err = r.client.Do(r.ctx, mcp.ReadResource(read.URI))
	if r.canContinue() {
		s.entries = read.Result.Entries
		_, runs := judgeAppResource(s, read)
		// A report has several apps, so a load must name its own.
		for i, f := range s.found {
			if f.Code == AppLoadBlocked || f.Code == AppRelativeURL {
				s.found[i].Subject = s.subject + ", " + f.Subject
			}
		}
		if runs {
			r.appsJudged++
		}
	}
}

// concludeApps passes or skips a rule about apps that found no fault. A server without apps gets neither.
func (r *run) concludeApps(s *ruleState) {
	aboutTools := slices.Contains([]string{AppMetaMisplaced, AppMetaInvalid, AppMetaDeprecated}, s.rule.Code)
	switch {
	case !r.hasApps:
	case aboutTools || r.appsJudged == r.apps && r.apps > 0:
		s.pass("")
	case r.appsJudged == 0:
		s.skip("No app could be read.")
	default:
		s.pass("This holds for the %d of %d apps that could be read.", r.appsJudged, r.apps)
	}
}
