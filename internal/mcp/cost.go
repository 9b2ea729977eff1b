package mcp

import "mcpscope/internal/wire/rawjson"

// Cost is how much of a model's context a definition takes, in bytes.
type Cost int

// CostMethod says how a Cost is computed.
const CostMethod = "Bytes are those of a tool's name, description and inputSchema as compact JSON, which is what clients give a model. " +
	"Tokens are estimated at one for four bytes; a real tokenizer gives another count."

// Cost returns what a tool's definition costs.
func (i Item) Cost() Cost {
	return Cost(len(rawjson.Object(rawjson.M("name", i.Raw.Get("name")), rawjson.M("description", i.Raw.Get("description")),
		rawjson.M("inputSchema", i.Raw.Get("inputSchema").Compact()))))
}

// Tokens returns the estimate that CostMethod describes.
func (c Cost) Tokens() int { return (int(c) + 3) / 4 }
