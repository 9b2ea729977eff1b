package apps

import (
	"cmp"
	"math"
	"net/url"
	"slices"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/transcript"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/shape"
)

// The methods that an app sends.
const (
	methodInitialize      = "ui/initialize"
	methodOpenLink        = "ui/open-link"
	methodMessage         = "ui/message"
	methodModelContext    = "ui/update-model-context"
	methodDisplayMode     = "ui/request-display-mode"
	methodRead            = "resources/read"
	methodInitialized     = "ui/notifications/initialized"
	methodSizeChanged     = "ui/notifications/size-changed"
	methodRequestTeardown = "ui/notifications/request-teardown"
	methodLog             = "notifications/message"
)

var (
	requestMethods      = []string{methodInitialize, methodOpenLink, methodMessage, methodModelContext, methodDisplayMode, methodRead, transcript.MethodCallTool}
	notificationMethods = []string{methodInitialized, methodSizeChanged, methodRequestTeardown, methodLog}
)

func (r *Run) handle(q *request) {
	switch q.Method {
	case methodInitialize:
		r.initialize(q)
	case transcript.MethodInitialize:
		r.seen.wrongHandshake = true
		r.refuse(q, jsonrpc.CodeMethodNotFound, "Method not found. An app sends "+methodInitialize+".")
		r.diagnoseStart()
	case "ping":
		r.succeed(q, rawjson.Object())
	case transcript.MethodCallTool:
		r.callTool(q)
	case methodRead:
		if !q.Params.Get("uri").IsString() {
			r.refuseParams(q, "uri", "a string")
			return
		}
		r.inTurn(func() { r.passOn(q, mcp.ReadResource(q.Params.Get("uri").Text())) })
	case mcp.Resources.Method, mcp.Templates.Method:
		r.inTurn(func() {
			r.passOn(q, mcp.Request{Method: q.Method, Params: rawjson.Object(rawjson.M("cursor", q.Params.Get("cursor")))})
		})
	case methodOpenLink:
		r.openLink(q)
	case methodMessage:
		r.takeChatMessage(q)
	case methodModelContext:
		r.takeModelContext(q)
	case methodDisplayMode:
		r.requestMode(q)
	default:
		r.refuse(q, jsonrpc.CodeMethodNotFound, "Method not found", r.unknownMethod(q.Message))
	}
}

func (r *Run) takeNotification(m *jsonrpc.Message) {
	var found []finding.Finding
	var then func() // what it causes is recorded after it
	switch m.Method {
	case methodInitialized:
		then = r.noteInitialized
	case methodSizeChanged:
		found = r.resize(m)
	case methodLog:
		if level := m.Params.Get("level").Text(); !slices.Contains(shape.LogLevels(), level) {
			found = append(found, malformed(m, "level", `a level of MCP, such as "info" or "warning"`))
		}
		data := m.Params.Get("data")
		r.log(m.Params.Get("level").Text(), cmp.Or(m.Params.Get("logger").Text(), "log"), cmp.Or(data.Text(), data.String()))
	case methodRequestTeardown:
		then = func() { r.stop("The app asked to be closed.") }
	case transcript.MethodCancelled:
		then = func() { r.cancelRequest(m.Params.Get("requestId")) }
	case "notifications/tools/list_changed": // of the app's own tools, which only a model would call
	default:
		found = append(found, r.unknownMethod(m))
	}
	r.note(r.opts.Recorder.Single(m.Raw, false, found...), found...)
	if then != nil {
		then()
	}
}

func (r *Run) unknownMethod(m *jsonrpc.Message) finding.Finding {
	fault := func(code, format string, args ...any) finding.Finding {
		return conformance.AppFault(code, m.Method, format, args...)
	}
	switch {
	case slices.Contains(requestMethods, m.Method):
		return fault(conformance.AppMessageMalformed, "%s is a request, so it needs an id. Hosts ignore it without one.", m.Method)
	case slices.Contains(notificationMethods, m.Method):
		return fault(conformance.AppMessageMalformed, "%s is a notification, so it must have no id.", m.Method)
	}
	all := slices.Concat(requestMethods, notificationMethods)
	hint := "."
	if slices.Contains(all, "ui/"+m.Method) {
		hint = "; an app sends ui/" + m.Method + "."
	} else if near := suggest.Hint(m.Method, all); near != "" {
		hint = near
	}
	return fault(conformance.AppMethodUnknown, "It sent %.100q%s", m.Method, hint)
}

func (r *Run) resize(m *jsonrpc.Message) []finding.Finding {
	value := m.Params.Get("height")
	height, isNumber := value.Float()
	switch {
	case !value.Exists():
	case !isNumber || height < 0:
		return []finding.Finding{malformed(m, "height", "a number of pixels")}
	default:
		r.noteHeight(int(math.Ceil(min(height, math.MaxInt32))))
	}
	return nil
}

func (r *Run) openLink(q *request) {
	address := q.Params.Get("url")
	u, err := url.Parse(address.Text())
	switch {
	case err != nil || !u.IsAbs():
		r.refuseParams(q, "url", "an absolute URL")
	case u.Scheme != "http" && u.Scheme != "https" || u.Host == "":
		f := conformance.AppFault(conformance.AppFeatureBlocked, u.Scheme, "It asked to open %s. This host opens only http and https links.", address.Excerpt(200))
		f.Fix = "Handle the refusal, since hosts differ in the links that they open."
		r.refuse(q, codeRefused, "Only http and https links can be opened.", f)
	default:
		q.approval = &Approval{ID: q.draft.ID(), Link: u.String()}
	}
}

func (r *Run) takeChatMessage(q *request) {
	blocks := q.Params.Get("content")
	var found []finding.Finding
	switch {
	case q.Params.Get("role").Text() != "user":
		r.refuseParams(q, "role", `"user"`)
		return
	case blocks.IsObject():
		f := malformed(q.Message, "content", "an array of blocks")
		f.Status, f.Detail = finding.Warn, f.Detail+" The specification's example has one block, but hosts that use its SDK refuse that."
		found = append(found, f)
	case !areBlocks(blocks):
		r.refuseParams(q, "content", "an array of content blocks")
		return
	}
	r.status.Chat, r.status.ChatTotal = keepNewest(r.status.Chat, ForModel{time.Now(), q.draft.ID(), q.Params}, maxChat), r.status.ChatTotal+1
	r.succeed(q, rawjson.Object(), found...)
}

func (r *Run) takeModelContext(q *request) {
	blocks, structured := q.Params.Get("content"), q.Params.Get("structuredContent")
	switch {
	case blocks.Exists() && !areBlocks(blocks):
		r.refuseParams(q, "content", "an array of content blocks")
	case structured.Exists() && !structured.IsObject():
		r.refuseParams(q, "structuredContent", "an object")
	default:
		r.status.ModelContext = &ForModel{time.Now(), q.draft.ID(), q.Params}
		r.succeed(q, rawjson.Object())
	}
}

func areBlocks(list rawjson.Value) bool {
	for block := range list.Elements() {
		if kind := block.Get("type").Text(); kind == "" || kind == "text" && !block.Get("text").IsString() {
			return false
		}
	}
	return list.IsArray()
}
