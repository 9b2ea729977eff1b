package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/catalog"
	"mcpscope/internal/text/suggest"
	"mcpscope/internal/wire/rawjson"
)

// The definition stays in a model's context all the time, so every word here has a cost.
const (
	description = "Tells which command-line tools this machine has, which copy runs and what it shadows. " +
		"Give name to look up, query to find a tool for a job, or neither to list. " +
		"A miss gives didYouMean and install advice. Never installs or changes anything."

	inputSchema = `{"type":"object","additionalProperties":false,"properties":{
		"name":{"anyOf":[{"type":"string"},{"type":"array","items":{"type":"string"}}],"description":"Command name(s), not paths"},
		"query":{"type":"string","description":"An intent, such as: json diff"},
		"depth":{"type":"string","enum":["existence","identity","capability"],"default":"existence",
			"description":"identity adds version, sha256, architecture, package; capability also description, subcommands, flags"},
		"scope":{"type":"string","enum":["installed","installable","both"],"description":"Default: installed"},
		"allowExec":{"type":"boolean","default":false,"description":"May run the named commands with --version or --help if no file answers"},
		"cursor":{"type":"string","description":"nextCursor of the last page"}}}`

	outputSchema = `{"type":"object","required":["results","hints"],"properties":{
		"results":{"type":"array","items":{"type":"object","required":["name","status"],
			"description":"Deeper fields are {value, source, confidence?}","properties":{
			"name":{"type":"string"},"status":{"type":"string","enum":["found","not-found"]},
			"path":{"type":"string"},"kind":{"type":"string"},"shadowed":{"type":"array","items":{"type":"string"}},
			"didYouMean":{"type":"array","items":{"type":"object"}},"install":{"type":"array","items":{"type":"object"}}}}},
		"nextCursor":{"type":"string"},"hints":{"type":"array","items":{"type":"string"}}}}`
)

func (s *server) addTool() {
	s.mcp.AddTool(&mcp.Tool{
		Name: "get_clis", Title: "Command-line tools", Description: description,
		InputSchema:  json.RawMessage(rawjson.Value(inputSchema).Compact()),
		OutputSchema: json.RawMessage(rawjson.Value(outputSchema).Compact()),
		Annotations:  &mcp.ToolAnnotations{ReadOnlyHint: true, IdempotentHint: true},
	}, s.getCLIs)
}

func (s *server) getCLIs(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	request, err := readArguments(rawjson.Value(req.Params.Arguments))
	if err != nil {
		return failure(err), nil
	}
	if offersSampling(req) {
		request.Rerank = sampler{req.Session}.rerank
	}
	answer, err := s.catalog.Ask(ctx, request)
	if err != nil {
		return failure(err), nil
	}
	text, err := rawjson.Marshal(answer)
	if err != nil {
		return nil, err
	}
	// The text is for clients that predate structuredContent.
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text.String()}}, StructuredContent: json.RawMessage(text)}, nil
}

// failure is a result and not a protocol error, so that the model reads it and can try again.
func failure(err error) *mcp.CallToolResult {
	return &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}
}

// readArguments takes null for absent, as models often send it so.
func readArguments(arguments rawjson.Value) (r catalog.Request, err error) {
	if arguments.Exists() && !arguments.IsNull() && !arguments.IsObject() {
		return r, errors.New("the arguments must be an object")
	}
	texts := map[string]*string{"query": &r.Query, "cursor": &r.Cursor, "depth": (*string)(&r.Depth), "scope": (*string)(&r.Scope)}
	parameters := []string{"name", "query", "depth", "scope", "allowExec", "cursor"}
	for key, value := range arguments.Members() {
		switch {
		case !slices.Contains(parameters, key):
			return r, fmt.Errorf("there is no parameter %.40q, only %s%s", key, strings.Join(parameters, ", "), suggest.Hint(key, parameters))
		case value.IsNull():
		case key == "name" && value.IsString():
			r.Names = []string{value.Text()}
		case key == "name":
			r.Names = value.Texts()
			if !value.IsArray() || len(r.Names) != value.Len() {
				return r, errors.New("name must be a string or a list of strings")
			}
		case key == "allowExec":
			r.AllowExec = value.IsTrue()
			if !r.AllowExec && !value.IsFalse() {
				return r, errors.New("allowExec must be true or false")
			}
		case value.IsString():
			*texts[key] = value.Text()
		default:
			return r, fmt.Errorf("%s must be a string", key)
		}
	}
	return r, nil
}
