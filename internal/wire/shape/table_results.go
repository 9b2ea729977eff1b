package shape

import (
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func (b builder) results() map[string]*Type {
	page := func(name, field string, item *Type) *Type {
		return b.cacheable(name, required(field, arrayOf(item)), optional("nextCursor", text()))
	}
	values := arrayOf(text())
	values.MaxItems = 100
	results := map[string]*Type{
		"tools/list":               page("ListToolsResult", "tools", b.tool()),
		"resources/list":           page("ListResourcesResult", "resources", named("Resource", b.resourceFields()...)),
		"resources/templates/list": page("ListResourceTemplatesResult", "resourceTemplates", b.template()),
		"prompts/list":             page("ListPromptsResult", "prompts", b.prompt()),
		"tools/call": b.result("CallToolResult", required("content", arrayOf(b.contentBlock())),
			b.since(revision.V20250618, optional("structuredContent", b.structured())), optional("isError", boolean())),
		"resources/read": b.cacheable("ReadResourceResult", required("contents", arrayOf(b.resourceContents()))),
		"prompts/get": b.result("GetPromptResult", optional("description", text()),
			required("messages", arrayOf(named("PromptMessage", required("role", role()), required("content", b.contentBlock()))))),
		"completion/complete": b.result("CompleteResult",
			required("completion", object(required("values", values), optional("total", integer()), optional("hasMore", boolean())))),
	}
	if b.Stateless {
		results["server/discover"] = b.cacheable("DiscoverResult", required("supportedVersions", arrayOf(text())),
			required("capabilities", b.capabilities()), optional("instructions", text()))
	} else {
		results["initialize"] = b.result("InitializeResult", required("protocolVersion", text()), required("capabilities", b.capabilities()),
			required("serverInfo", b.implementation()), optional("instructions", text()))
	}
	switch b.Tasks {
	case revision.CoreTasks:
		results["tasks/get"], results["tasks/cancel"] = b.result("GetTaskResult", taskFields()...), b.result("CancelTaskResult", taskFields()...)
		results["tasks/list"] = page("ListTasksResult", "tasks", named("Task", taskFields()...))
	case revision.TaskExtension:
		results["tasks/get"] = b.result("GetTaskResult", extensionTaskFields()...)
	}
	return results
}

func (b builder) result(name string, fields ...Field) *Type {
	meta := b.reservedMeta("ResultMeta", only(b.Stateless, optional(revision.MetaServerInfo, b.implementation())))
	return named(name, append(fields, optional("_meta", meta), only(b.Stateless, required("resultType", text())))...)
}

// reservedMeta is a _meta with the keys that the protocol reserves in any message.
func (b builder) reservedMeta(name string, fields ...Field) *Type {
	task := b.since(revision.V20251125, optional(revision.MetaRelatedTask, object(required("taskId", text()))))
	return named(name, append(fields, only(!b.Stateless, optional("progressToken", requestID())), only(!b.Stateless, task))...)
}

func (b builder) cacheable(name string, fields ...Field) *Type {
	return b.result(name, append(fields,
		only(b.Stateless, required("ttlMs", integer().within(0, unbounded))),
		only(b.Stateless, required("cacheScope", oneOf("public", "private"))))...)
}

// structured is the type of structuredContent.
func (b builder) structured() *Type {
	if b.handshake() {
		return object()
	}
	return anything()
}

func (b builder) implementation() *Type {
	return named("Implementation", required("name", text()), required("version", text()), b.title(), b.icons(),
		b.since(revision.V20251125, optional("description", text())), b.since(revision.V20251125, optional("websiteUrl", formatted(URI))))
}

func (b builder) capabilities() *Type {
	listChanged := optional("listChanged", boolean())
	tasks := object(optional("list", object()), optional("cancel", object()),
		optional("requests", object(optional("tools", object(optional("call", object()))))))
	return named("ServerCapabilities",
		optional("tools", object(listChanged)),
		optional("resources", object(listChanged, optional("subscribe", boolean()))),
		optional("prompts", object(listChanged)),
		optional("logging", object()),
		optional("experimental", mapOf(object())),
		b.since(revision.V20250326, optional("completions", object())),
		only(!b.Stateless, b.since(revision.V20251125, optional("tasks", tasks))),
		b.since(revision.V20260728, optional("extensions", mapOf(object()))))
}

func taskStatus() *Type {
	return oneOf("working", "input_required", "completed", "failed", "cancelled")
}

func taskFields() []Field {
	return []Field{required("taskId", text()), required("status", taskStatus()), optional("statusMessage", text()),
		required("createdAt", text()), required("lastUpdatedAt", text()),
		required("ttl", integer(rawjson.NullKind)), optional("pollInterval", integer())}
}

// extensionTaskFields are those of the extension io.modelcontextprotocol/tasks.
func extensionTaskFields() []Field {
	return []Field{required("taskId", text()), required("status", taskStatus()), optional("statusMessage", text()),
		required("createdAt", text()), required("lastUpdatedAt", text()),
		required("ttlMs", integer(rawjson.NullKind)), optional("pollIntervalMs", integer())}
}
