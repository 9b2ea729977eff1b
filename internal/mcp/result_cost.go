package mcp

import (
	"mcpscope/internal/mcp/content"
	"mcpscope/internal/wire/rawjson"
)

// ResultCostMethod says how ResultCost is computed.
const ResultCostMethod = "Tokens are estimated at one for four bytes of the result's text, or of its structuredContent if it has no text. " +
	"Images and sounds are not counted, and a real tokenizer gives another count."

// ResultCost returns how much of a model's context a result takes.
func ResultCost(method string, result rawjson.Value) (cost Cost) {
	blocks, _ := content.Of(method, result)
	for b := range blocks {
		cost += Cost(len(b.Text.TextBytes()))
	}
	if cost == 0 {
		return costOfJSON(result.Get("structuredContent"))
	}
	return cost
}
