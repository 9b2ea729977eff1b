package server

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"mcpscope/internal/catalog"
	"mcpscope/internal/wire/rawjson"
)

const (
	inventoryURI   = "cli-catalog://inventory"
	commandPrefix  = "cli-catalog://commands/"
	jsonType       = "application/json"
	resourcePage   = 500
	maxCompletions = 100 // the protocol's limit
)

func inventoryResource() *mcp.Resource {
	return &mcp.Resource{URI: inventoryURI, Name: "inventory", Title: "Installed commands", MIMEType: jsonType,
		Description: "Every installed command, with the copy that runs and those that it shadows."}
}

func (s *server) addResources() {
	s.notifyListChanged()
	s.mcp.AddResourceTemplate(&mcp.ResourceTemplate{
		URITemplate: commandPrefix + "{name}", Name: "command", Title: "One command", MIMEType: jsonType,
		Description: "All that is known of an installed command without running it.",
	}, s.readCommand)
	// Commands are listed from the snapshot. Registering thousands with the SDK would slow the start.
	s.mcp.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			list, ok := req.(*mcp.ListResourcesRequest)
			if !ok {
				return next(ctx, method, req)
			}
			return s.listResources(list)
		}
	})
}

// notifyListChanged sends the list-changed notice, which the SDK does whenever a resource is added anew.
func (s *server) notifyListChanged() { s.mcp.AddResource(inventoryResource(), s.readInventory) }

func (s *server) listResources(req *mcp.ListResourcesRequest) (mcp.Result, error) {
	var cursor string
	if req.Params != nil {
		cursor = req.Params.Cursor
	}
	page, err := catalog.PageOf(s.catalog.Installed(), catalog.Installed, cursor, resourcePage)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: err.Error()}
	}
	result := &mcp.ListResourcesResult{NextCursor: page.Next, Resources: []*mcp.Resource{}, Cacheable: mcp.Cacheable{CacheScope: "private"}}
	if cursor == "" {
		result.Resources = append(result.Resources, inventoryResource())
	}
	for _, name := range page.Names {
		// A template's variable matches only unreserved characters, and PathEscape would leave "+" in "g++".
		uri := commandPrefix + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
		result.Resources = append(result.Resources, &mcp.Resource{URI: uri, Name: name, MIMEType: jsonType})
	}
	return result, nil
}

func (s *server) readInventory(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	type command struct {
		Name     string   `json:"name"`
		Path     string   `json:"path"`
		Shadowed []string `json:"shadowed,omitempty"`
	}
	installed := s.catalog.Installed()
	commands := make([]command, len(installed.Names))
	for i, name := range installed.Names {
		commands[i] = command{name, installed.Chains[name][0], installed.Chains[name][1:]}
	}
	return contents(inventoryURI, struct {
		Commands []command `json:"commands"`
	}{commands})
}

func (s *server) readCommand(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	name, _ := url.PathUnescape(strings.TrimPrefix(req.Params.URI, commandPrefix))
	result, ok := s.catalog.Command(ctx, name)
	if !ok {
		return nil, mcp.ResourceNotFoundError(req.Params.URI)
	}
	return contents(req.Params.URI, result)
}

func contents(uri string, v any) (*mcp.ReadResourceResult, error) {
	text, err := rawjson.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", uri, err)
	}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: jsonType, Text: text.String()}}}, nil
}

func (s *server) complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	if ref := req.Params.Ref; ref == nil || ref.URI != commandPrefix+"{name}" {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "only " + commandPrefix + "{name} can be completed"}
	}
	names := []string{}
	for _, name := range s.catalog.Installed().Names {
		if strings.HasPrefix(name, req.Params.Argument.Value) {
			names = append(names, name)
		}
	}
	found := mcp.CompletionResultDetails{Values: names[:min(len(names), maxCompletions)], Total: len(names), HasMore: len(names) > maxCompletions}
	return &mcp.CompleteResult{Completion: found}, nil
}
