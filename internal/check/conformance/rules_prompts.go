package conformance

import (
	"strconv"

	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/rawjson"
)

func promptRules() []Rule {
	const page = "server/prompts#prompt"
	return []Rule{{
		Code: "prompt-name-missing", Level: finding.Fail, Page: page,
		Holds: "Every prompt has a name.", Broken: "A prompt has no name.", Fix: "Give the prompt a name.", claims: inItem(mcp.Prompts, "/name"),
	}, {
		Code: "prompt-name-duplicate", Level: finding.Warn, Page: page,
		Holds: "Prompt names are unique.", Broken: "Two prompts have the same name.", Fix: "Rename one, since a client can get only one of them.", item: judgeUnique,
	}, {
		Code: "prompt-argument-name-missing", Level: finding.Fail, Page: page,
		Holds: "Every argument of a prompt has a name.", Broken: "An argument of a prompt has no name.", Fix: "Give the argument a name.",
		claims: inItem(mcp.Prompts, "/arguments/*/name"),
	}, {
		Code: "prompt-argument-duplicate", Level: finding.Warn, Page: page,
		Holds: "The arguments of each prompt have unique names.", Broken: "Two arguments of a prompt have the same name.",
		Fix: "Rename one, since arguments are sent by name.",
		item: func(s *ruleState, it *item) {
			seen := map[string]bool{}
			eachElement("/arguments", it.members["arguments"], func(pointer string, argument rawjson.Value) {
				name := argument.Get("name")
				if name.Text() != "" && seen[name.Text()] {
					s.faultAt(pointer+"/name", "An earlier argument is also named %s.", s.show(name))
				}
				seen[name.Text()] = true
			})
		},
	}, {
		Code: "prompt-malformed", Level: finding.Fail, Page: page,
		Holds: "The fields of prompts have the right types.", Broken: "A field of a prompt has the wrong type.", Fix: wrongTypeFix,
		claims: inItem(mcp.Prompts, ""),
	}}
}

func eachElement(pointer string, array rawjson.Value, visit func(pointer string, element rawjson.Value)) {
	i := 0
	for element := range array.Elements() {
		visit(pointer+"/"+strconv.Itoa(i), element)
		i++
	}
}
