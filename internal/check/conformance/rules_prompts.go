package conformance

import (
	"strconv"

	"mcpscope/internal/finding"
	"mcpscope/internal/wire/rawjson"
)

func promptRules() []Rule {
	const page = "server/prompts#prompt"
	return []Rule{{
		Code: "prompt-name-missing", Level: finding.Fail, Page: page,
		Holds: "Every prompt has a name.", Broken: "A prompt has no name.", Fix: "Give the prompt a name.", item: judgeName,
	}, {
		Code: "prompt-name-duplicate", Level: finding.Warn, Page: page,
		Holds: "Prompt names are unique.", Broken: "Two prompts have the same name.", Fix: "Rename one, since only one of them can be got.", item: judgeUnique,
	}, {
		Code: "prompt-argument-name-missing", Level: finding.Fail, Page: page,
		Holds: "Every argument of a prompt has a name.", Broken: "An argument of a prompt has no name.", Fix: "Give the argument a name.",
		item: eachArgument(func(s *scene, pointer string, argument rawjson.Value) {
			if name := argument.Get("name"); s.need(pointer+"/name", name, rawjson.StringKind) && name.Text() == "" {
				s.faultAt(pointer+"/name", "name is empty.")
			}
		}),
	}, {
		Code: "prompt-argument-duplicate", Level: finding.Warn, Page: page,
		Holds: "The arguments of each prompt have unique names.", Broken: "Two arguments of a prompt have the same name.",
		Fix: "Rename one, since arguments are sent by name.",
		item: func(s *scene, it *item) {
			seen := map[string]bool{}
			eachArgument(func(s *scene, pointer string, argument rawjson.Value) {
				name := argument.Get("name")
				if name.Text() != "" && seen[name.Text()] {
					s.faultAt(pointer+"/name", "An earlier argument is also named %s.", s.show(name))
				}
				seen[name.Text()] = true
			})(s, it)
		},
	}, {
		Code: "prompt-malformed", Level: finding.Fail, Page: page,
		Holds: "The fields of prompts have their types.", Broken: "A field of a prompt has the wrong type.", Fix: wrongTypeFix,
		item: func(s *scene, it *item) {
			judgeLabels(s, it)
			s.allow("/arguments", it.get("arguments"), rawjson.ArrayKind)
			eachArgument(func(s *scene, pointer string, argument rawjson.Value) {
				s.allow(pointer+"/description", argument.Get("description"), rawjson.StringKind)
				s.allow(pointer+"/required", argument.Get("required"), rawjson.BoolKind)
			})(s, it)
		},
	}}
}

func eachArgument(judge func(s *scene, pointer string, argument rawjson.Value)) func(*scene, *item) {
	return func(s *scene, it *item) {
		eachElement("/arguments", it.get("arguments"), func(pointer string, argument rawjson.Value) { judge(s, pointer, argument) })
	}
}

func eachElement(pointer string, array rawjson.Value, visit func(pointer string, element rawjson.Value)) {
	i := 0
	for element := range array.Elements() {
		visit(pointer+"/"+strconv.Itoa(i), element)
		i++
	}
}
