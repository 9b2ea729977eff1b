package mcp

import (
	"context"
	"slices"

	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

// Capability is something that the client can offer a server.
type Capability string

const (
	ElicitationCapability Capability = "elicitation"
	SamplingCapability    Capability = "sampling"
	RootsCapability       Capability = "roots"
	TasksCapability       Capability = "tasks"
	AppsCapability        Capability = "apps" // only with Options.Apps
)

// Capabilities returns all that the client can offer.
func Capabilities() []Capability {
	return []Capability{ElicitationCapability, SamplingCapability, RootsCapability, TasksCapability, AppsCapability}
}

// The name of the extension MCP Apps, and the one type of content that it has.
const (
	AppsExtension = "io.modelcontextprotocol/ui"
	AppMIMEType   = "text/html;profile=mcp-app"
)

// The requests that a server can make of a client.
const (
	MethodElicit = "elicitation/create"
	MethodSample = "sampling/createMessage"
	MethodRoots  = "roots/list"
	methodPing   = "ping"
)

func capabilityOf(method string) Capability {
	return map[string]Capability{MethodElicit: ElicitationCapability, MethodSample: SamplingCapability, MethodRoots: RootsCapability}[method]
}

func (c *Client) has(capability Capability) bool { return !slices.Contains(c.opts.Without, capability) }

func (c *Client) serves(method string) bool {
	return c.has(capabilityOf(method)) && (c.opts.Ask != nil || c.opts.Answers[method].Exists() || c.opts.NextAnswer[method] != nil)
}

func (c *Client) capabilities(rev revision.Revision) rawjson.Value {
	if c.opts.Advertise.IsObject() {
		return c.opts.Advertise.Compact()
	}
	empty := rawjson.Object()
	var elicitation, sampling, roots, extensions rawjson.Value
	if c.serves(MethodElicit) && rev.Elicitation {
		elicitation = empty
		if rev.URLElicitation {
			elicitation = rawjson.Object(rawjson.M("form", empty), rawjson.M("url", empty))
		}
	}
	if c.serves(MethodSample) {
		sampling = empty
	}
	if c.serves(MethodRoots) {
		roots = empty
		if !rev.Stateless {
			roots = rawjson.Object(rawjson.M("listChanged", rawjson.Bool(true)))
		}
	}
	if c.has(TasksCapability) && rev.Tasks == revision.TaskExtension {
		extensions = rawjson.Object(rawjson.M(TasksExtension, empty))
	}
	if c.opts.Apps {
		extensions = extensions.With(AppsExtension, rawjson.Object(rawjson.M("mimeTypes", rawjson.Strings([]string{AppMIMEType}))))
	}
	return rawjson.Object(rawjson.M("elicitation", elicitation), rawjson.M("sampling", sampling),
		rawjson.M("roots", roots), rawjson.M("extensions", extensions))
}

// Introduction returns the name and the capabilities that a client sends in initialize if it can ask its user.
func Introduction() (info, capabilities rawjson.Value) {
	c := &Client{opts: Options{Ask: func(context.Context, Question) (rawjson.Value, error) { return nil, nil }}}
	return ownInfo(), c.capabilities(revision.LatestWithHandshake())
}
