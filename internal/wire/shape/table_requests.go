package shape

import (
	"slices"

	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
)

func (b builder) notifications() map[string]*Type {
	params := func(name string, fields ...Field) *Type {
		meta := b.reservedMeta("NotificationMeta", only(b.Stateless, optional(revision.MetaSubscriptionID, requestID())))
		return named(name, append(fields, optional("_meta", meta))...)
	}
	cancelled := required("requestId", requestID())
	cancelled.Required = b.Name != "" && b.Tasks != revision.CoreTasks
	byMethod := map[string]*Type{
		"notifications/message": params("LoggingMessageNotificationParams", required("level", oneOf(LogLevels()...)),
			required("data", anything()), optional("logger", text())),
		"notifications/progress": params("ProgressNotificationParams", required("progressToken", requestID()), required("progress", number()),
			optional("total", number()), b.since(revision.V20250326, optional("message", text()))),
		"notifications/cancelled":              params("CancelledNotificationParams", cancelled, optional("reason", text())),
		"notifications/resources/updated":      params("ResourceUpdatedNotificationParams", required("uri", formatted(URI))),
		"notifications/tools/list_changed":     params("NotificationParams"),
		"notifications/resources/list_changed": params("NotificationParams"),
		"notifications/prompts/list_changed":   params("NotificationParams"),
	}
	if b.Tasks == revision.CoreTasks {
		byMethod["notifications/tasks/status"] = params("TaskStatusNotificationParams", taskFields()...)
		byMethod["notifications/elicitation/complete"] = params("ElicitationCompleteNotificationParams", required("elicitationId", text()))
	}
	if b.Stateless {
		filter := named("SubscriptionFilter", optional("toolsListChanged", boolean()), optional("promptsListChanged", boolean()),
			optional("resourcesListChanged", boolean()), optional("resourceSubscriptions", arrayOf(text())))
		byMethod["notifications/subscriptions/acknowledged"] = params("SubscriptionsAcknowledgedNotificationParams", required("notifications", filter))
	}
	return byMethod
}

// LogLevels returns the log levels, least severe first.
func LogLevels() []string {
	return []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
}

func (b builder) requests() map[string]*Type {
	byMethod := map[string]*Type{
		"roots/list":             b.requestParams("RequestParams"),
		"sampling/createMessage": b.createMessage(),
		"elicitation/create":     b.elicit(),
	}
	if !b.Stateless {
		byMethod["ping"] = b.requestParams("RequestParams")
	}
	if b.Tasks == revision.CoreTasks {
		for _, method := range []string{"tasks/get", "tasks/result", "tasks/cancel"} {
			byMethod[method] = b.requestParams("TaskRequestParams", required("taskId", text()))
		}
		byMethod["tasks/list"] = b.requestParams("PaginatedRequestParams", optional("cursor", text()))
	}
	return byMethod
}

func (b builder) requestParams(name string, fields ...Field) *Type {
	return named(name, append(fields, optional("_meta", b.reservedMeta("RequestMeta")))...)
}

// asTask is the field with which a request asks to be run as a task.
func (b builder) asTask() Field {
	return only(b.Tasks == revision.CoreTasks, optional("task", named("TaskMetadata", optional("ttl", integer()))))
}

// inputRequest is a request inside an input_required result.
func (b builder) inputRequest() *Type {
	var variants []*Type
	requests := b.requests()
	for _, method := range []string{"elicitation/create", "sampling/createMessage", "roots/list"} {
		params := Field{Name: "params", Type: requests[method], Required: requests[method].requiresFields()}
		variants = append(variants, named("InputRequest", required("method", oneOf(method)), params))
	}
	return tagged("InputRequest", variants...)
}

func (b builder) createMessage() *Type {
	priority := func(name string) Field { return optional(name, number().within(0, 1)) }
	preferences := named("ModelPreferences", optional("hints", arrayOf(named("ModelHint", optional("name", text())))),
		priority("costPriority"), priority("speedPriority"), priority("intelligencePriority"))
	block := tagged("SamplingMessageContentBlock", append(b.mediaBlocks(),
		b.newer(revision.V20251125, b.block("ToolUseContent", "tool_use", required("id", text()), required("name", text()), required("input", object()), b.meta())),
		b.newer(revision.V20251125, b.block("ToolResultContent", "tool_result", required("toolUseId", text()), required("content", arrayOf(b.contentBlock())),
			optional("structuredContent", b.structured()), optional("isError", boolean()), b.meta())))...)
	blocks := b.newer(revision.V20251125, arrayOf(block))
	content := union(func(rest rawjson.Value) *Type {
		if rest.IsArray() {
			return blocks
		}
		return block.pick(rest)
	}, block, blocks)
	message := named("SamplingMessage", required("role", role()), required("content", content), b.since(revision.V20251125, optional("_meta", object())))
	return b.requestParams("CreateMessageRequestParams", required("messages", arrayOf(message)), required("maxTokens", integer()),
		optional("modelPreferences", preferences), optional("systemPrompt", text()), optional("temperature", number()),
		optional("includeContext", oneOf("none", "thisServer", "allServers")), optional("stopSequences", arrayOf(text())), optional("metadata", object()),
		b.since(revision.V20251125, optional("tools", arrayOf(b.tool()))),
		b.since(revision.V20251125, optional("toolChoice", named("ToolChoice", optional("mode", oneOf("auto", "required", "none"))))),
		b.asTask())
}

func (b builder) elicitURL() *Type {
	return b.requestParams("ElicitRequestURLParams", required("mode", oneOf("url")), required("message", text()), required("url", formatted(URI)),
		only(b.handshake(), required("elicitationId", text())), b.asTask())
}

func (b builder) elicit() *Type {
	requested := object(required("type", oneOf("object")), required("properties", mapOf(b.formField())),
		optional("required", arrayOf(text())), b.since(revision.V20251125, optional("$schema", text())))
	byURL := b.newer(revision.V20251125, b.elicitURL())
	byForm := b.requestParams("ElicitRequestFormParams", b.since(revision.V20251125, optional("mode", oneOf("form", "url"))),
		required("message", text()), required("requestedSchema", requested), b.asTask())
	return union(func(rest rawjson.Value) *Type {
		if rest.First("mode").Text() == "url" {
			return byURL
		}
		return byForm
	}, byForm, byURL)
}

// formField is a property of an elicitation's schema. The specification has a type for each way to list choices;
// here their fields are optional ones of the string and the array.
func (b builder) formField() *Type {
	field := func(name string, kinds []string, value *Type, fields ...Field) *Type {
		common := []Field{required("type", oneOf(kinds...)), optional("title", text()), optional("description", text()), optional("default", value)}
		return named(name, slices.Concat(common, fields)...)
	}
	choices, titled := optional("enum", arrayOf(text())), arrayOf(object(required("const", text()), required("title", text())))
	return tagged("PrimitiveSchemaDefinition",
		field("StringSchema", []string{"string"}, text(), optional("minLength", integer()), optional("maxLength", integer()),
			optional("format", oneOf("email", "uri", "date", "date-time")), choices, optional("enumNames", arrayOf(text())), optional("oneOf", titled)),
		field("NumberSchema", []string{"number", "integer"}, number(), optional("minimum", number()), optional("maximum", number())),
		field("BooleanSchema", []string{"boolean"}, boolean()),
		b.newer(revision.V20251125, field("MultiSelectEnumSchema", []string{"array"}, arrayOf(text()),
			optional("minItems", integer()), optional("maxItems", integer()),
			required("items", object(optional("type", oneOf("string")), choices, optional("anyOf", titled))))))
}
