// Package contract holds all that a server says it offers, as one document.
package contract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/jsonrpc"
	"mcpscope/internal/wire/rawjson"
)

// Contract is a server's identity and its four lists. Every item is the server's own JSON.
type Contract struct {
	ProtocolVersion string
	ServerInfo      rawjson.Value
	Capabilities    rawjson.Value
	Instructions    string
	// Lists has an entry for each of mcp.Kinds, in that order.
	Lists []List
}

// List is one of a server's lists. With Err, Items holds the pages before the one that failed.
type List struct {
	Kind     mcp.Kind
	Items    []mcp.Item
	Findings []finding.Finding
	Err      error
}

// Read asks for the lists side by side, so that one that fails or hangs never hides the others.
func Read(ctx context.Context, client *mcp.Client) *Contract {
	info := client.Info()
	c := New(info)
	// A server that declares no list at all has probably forgotten to declare them.
	declaresAny := slices.ContainsFunc(mcp.Kinds(), func(kind mcp.Kind) bool { return info.Offers(kind.Capability) })
	var readers sync.WaitGroup
	for i, kind := range mcp.Kinds() {
		c.Lists[i].Kind = kind
		if declared := info.Offers(kind.Capability); declared || !declaresAny {
			readers.Go(func() { c.Lists[i] = readList(ctx, client, kind, declared) })
		}
	}
	readers.Wait()
	return c
}

// New returns a contract with the values of a handshake, and an empty entry for each list.
func New(info mcp.Info) *Contract {
	return &Contract{ProtocolVersion: info.ProtocolVersion, ServerInfo: info.ServerInfo, Capabilities: info.Capabilities,
		Instructions: info.Instructions, Lists: make([]List, len(mcp.Kinds()))}
}

func readList(ctx context.Context, client *mcp.Client, kind mcp.Kind, declared bool) List {
	list, err := client.List(ctx, kind)
	// Templates have no capability of their own, and many servers with resources lack the method.
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused && !declared || kind == mcp.Templates && mcp.IsMethodNotFound(err) {
		err = nil
	}
	return List{Kind: kind, Items: list.Items, Findings: list.Findings, Err: err}
}

func (c *Contract) List(kind mcp.Kind) List {
	for _, list := range c.Lists {
		if list.Kind == kind {
			return list
		}
	}
	return List{Kind: kind}
}

// Err returns the failures of the lists that could not be read to their end, or nil.
func (c *Contract) Err() error {
	var failures []error
	for _, list := range c.Lists {
		if list.Err != nil {
			failures = append(failures, fmt.Errorf("%s failed: %w", list.Kind.Method, list.Err))
		}
	}
	return errors.Join(failures...)
}

// JSON returns the document. Tools that cannot be called are under "rejectedTools" and not "tools",
// and "errors" names each list that is incomplete. Both are left out when empty.
func (c *Contract) JSON() rawjson.Value {
	members := []rawjson.Member{
		rawjson.M("protocolVersion", rawjson.String(c.ProtocolVersion)),
		rawjson.M("serverInfo", orEmpty(c.ServerInfo)),
		rawjson.M("capabilities", orEmpty(c.Capabilities)),
		rawjson.M("instructions", rawjson.String(c.Instructions)),
	}
	var rejected []rawjson.Value
	var failures []rawjson.Member
	for _, list := range c.Lists {
		items := make([]rawjson.Value, 0, len(list.Items))
		for _, item := range list.Items {
			if item.Rejected == "" {
				items = append(items, item.Raw)
				continue
			}
			rejected = append(rejected, rawjson.Object(rawjson.M("name", rawjson.String(item.Key)),
				rawjson.M("reason", rawjson.String(item.Rejected)), rawjson.M("tool", item.Raw)))
		}
		members = append(members, rawjson.M(list.Kind.Field, rawjson.Array(items...)))
		if list.Err != nil {
			failures = append(failures, rawjson.M(list.Kind.Field, rawjson.String(list.Err.Error())))
		}
	}
	if rejected != nil {
		members = append(members, rawjson.M("rejectedTools", rawjson.Array(rejected...)))
	}
	if failures != nil {
		members = append(members, rawjson.M("errors", rawjson.Object(failures...)))
	}
	return rawjson.Object(members...)
}

func orEmpty(v rawjson.Value) rawjson.Value {
	if v.Exists() {
		return v
	}
	return rawjson.Object()
}
