package web

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/schema/form"
	"mcpscope/internal/text/pasted"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
	"mcpscope/views"
)

// toolEditor shows arguments as a form, or as JSON if they were typed so or there is no schema.
func (r *request) toolEditor(tool views.Row, arguments rawjson.Value, typed url.Values) views.Editor {
	input := tool.Raw.Get("inputSchema")
	e := views.Editor{Meta: typed.Get("meta"), AsTask: typed.Get("task") != "", Warnings: typed["warning"], SchemaDigest: digest(input)}
	if typed.Has("arguments") || !input.IsObject() {
		e.Arguments = cmp.Or(typed.Get("arguments"), arguments.Editable().String(), "{}")
	} else {
		e.Form = form.New(input, arguments, form.Options{})
	}
	if !tool.Unlisted {
		rev := revision.Latest() // for a recording
		if client := r.conn.Status().Client; client != nil {
			rev = client.Info().Revision
		}
		e.Findings = conformance.JudgeSchemas(tool.Item, rev)
	}
	return e
}

func digest(input rawjson.Value) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE(input)), 36)
}

// unplaced lists what was typed into fields that f does not have, so that it is not lost. f may be nil.
func unplaced(f *form.Form, posted url.Values) string {
	texts := form.Unplaced(f, posted)
	if len(texts) == 0 {
		return ""
	}
	return " There is no field now for:\n" + strings.Join(texts, "\n")
}

// callTool takes the generated form, or the field "arguments". It calls the tool unless the form
// was only changed, or has faults that the user has not chosen to send anyway.
func (r *request) callTool() error {
	name := r.field("name")
	if name == "" {
		return statusError{http.StatusBadRequest, errors.New(`the field "name" must name the tool`)}
	}
	// Waiting for the connection here gives the form its schema.
	_, notOpen := r.conn.Client(r.ctx)
	tool := mcp.Item{Kind: mcp.Tools, Key: name}
	if list, _ := r.conn.List(r.ctx, mcp.Tools); list != nil {
		tool, _ = list.Find(name)
	}
	input := tool.Raw.Get("inputSchema")
	if r.field("mode") == "form" && !input.IsObject() {
		return statusError{http.StatusConflict, fmt.Errorf("nothing was sent: the server does not list %q at the moment, so its form cannot be read.%s", name, unplaced(nil, r.req.PostForm))}
	}
	e := views.Editor{Meta: r.field("meta"), AsTask: r.field("task") != "", SchemaDigest: digest(input)}
	arguments, readable := r.readArguments(input, &e)
	meta := r.readMeta(&e)

	status := http.StatusUnprocessableEntity
	switch view := r.field("view"); {
	case e.Form != nil && r.field("drawn") != "" && r.field("drawn") != e.SchemaDigest && r.isLiveUpdate():
		status, e.Warnings = http.StatusOK, append(e.Warnings, "the tool's inputSchema has changed, and this is its new form."+unplaced(e.Form, r.req.PostForm))
	case e.Form != nil && r.field("drawn") != "" && r.field("drawn") != e.SchemaDigest:
		status = http.StatusConflict
		e.Errors = append(e.Errors, "nothing was sent: the server has changed this tool's inputSchema, and this is its new form."+unplaced(e.Form, r.req.PostForm))
	case e.Form != nil && e.Form.Acted:
		status = http.StatusOK
	case !readable:
	case view == "json" && e.Form != nil:
		if texts := e.Form.LeftOut(); len(texts) > 0 {
			e.Warnings = append(e.Warnings, "this was not being sent, so it is not in the JSON:\n"+strings.Join(texts, "\n"))
		}
		status, e.Form, e.Arguments = http.StatusOK, nil, arguments.Editable().String()
	case view == "form" && e.Form == nil:
		status, e.Form = http.StatusOK, form.New(input, arguments, form.Options{})
	case view != "":
		status = http.StatusOK
	case len(e.Errors) > 0:
	case notOpen != nil:
		e.Errors = append(e.Errors, notOpen.Error())
	case r.field("anyway") == "" && r.holdBack(input, arguments, &e):
		e.SendAnyway = true
	default:
		call := mcp.CallTool(name, arguments)
		call.Meta, call.AsTask = meta, e.AsTask
		typed := url.Values{"meta": {e.Meta}, "task": {r.field("task")}}
		if e.Warnings != nil {
			typed["warning"] = e.Warnings
		}
		if e.Form == nil && r.field("mode") == "json" {
			typed.Set("arguments", e.Arguments)
		}
		return r.startCall(call, typed)
	}
	w := r.workbench("tools", name)
	w.Editor = e
	return r.renderWorkbench(status, w)
}

// readArguments fills the editor with what was typed, and returns it as JSON if it can be read.
func (r *request) readArguments(input rawjson.Value, e *views.Editor) (rawjson.Value, bool) {
	if !r.req.PostForm.Has("arguments") && (r.field("mode") == "form" || form.Posted(r.req.PostForm)) {
		e.Form = form.Parse(input, r.req.PostForm, form.Options{})
		return e.Form.Arguments()
	}
	e.Arguments = r.field("arguments")
	if strings.TrimSpace(e.Arguments) == "" {
		return rawjson.Object(), true
	}
	arguments, err := rawjson.Parse(pasted.JSON(e.Arguments), r.limits().JSONDepth)
	if err != nil {
		e.Errors = append(e.Errors, "the arguments are not JSON: "+err.Error())
	}
	return arguments, err == nil
}

func (r *request) readMeta(e *views.Editor) rawjson.Value {
	if strings.TrimSpace(e.Meta) == "" {
		return nil
	}
	meta, err := rawjson.Parse(pasted.JSON(e.Meta), 0)
	if err == nil && !meta.IsObject() {
		err = fmt.Errorf("found a JSON %s", meta.Kind())
	}
	if err != nil {
		e.Errors = append(e.Errors, "_meta must be a JSON object: "+err.Error())
	}
	return meta
}

// holdBack puts in the editor what the user should see before the arguments are sent, and reports
// whether there is any. A wrong format holds back a form, but not JSON, which scripts send too.
func (r *request) holdBack(input, arguments rawjson.Value, e *views.Editor) bool {
	if !input.IsObject() {
		return false
	}
	result := schema.Validate(input, arguments, r.limits())
	if result.NotChecked != "" {
		e.Warnings = append(e.Warnings, "the arguments were not checked: "+result.NotChecked)
	}
	if e.Form != nil {
		held := e.Form.Review(result.Faults)
		if held {
			e.Warnings = append(e.Warnings, "nothing was sent yet: see the notes by the fields")
		}
		return held
	}
	const most = 20
	for _, fault := range result.Faults[:min(most, len(result.Faults))] {
		if fault.Warning {
			e.Warnings = append(e.Warnings, fault.String())
		} else {
			e.Errors = append(e.Errors, fault.String())
		}
	}
	if more := len(result.Faults) + result.Omitted - most; more > 0 {
		e.Warnings = append(e.Warnings, fmt.Sprintf("the first %d faults are listed, and there are %d more", most, more))
	}
	return result.Failed()
}
