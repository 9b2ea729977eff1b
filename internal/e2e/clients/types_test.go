//go:build e2e

package clients_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/wire/rawjson"
	"mcpscope/internal/wire/revision"
	"mcpscope/internal/wire/shape"
)

// place is what a schema says of one path. The variants of a union are laid over each other.
type place struct {
	kinds, values      map[string]bool
	required, optional bool
}

func (p *place) alwaysRequired() bool { return p.required && !p.optional }

type places map[string]*place

func (p places) at(path string) *place {
	if p[path] == nil {
		p[path] = &place{kinds: map[string]bool{}, values: map[string]bool{}}
	}
	return p[path]
}

func (p places) addField(path string, required bool) {
	at := p.at(path)
	at.required, at.optional = at.required || required, at.optional || !required
}

func (p places) addOurs(path string, t *shape.Type) {
	for _, variant := range t.Variants {
		p.addOurs(path, variant)
	}
	if t.Variants != nil {
		return
	}
	for _, kind := range t.Kinds {
		p.at(path).kinds[string(kind)] = true
	}
	for _, value := range t.Values {
		p.at(path).values[value] = true
	}
	for _, f := range t.Fields {
		p.addField(path+"/"+f.Name, f.Required)
		p.addOurs(path+"/"+f.Name, f.Type)
	}
	if t.Each != nil {
		p.addOurs(path+"/*", t.Each)
	}
}

func (p places) addTheirs(path string, s rawjson.Value) {
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		for variant := range s.Get(keyword).Elements() {
			p.addTheirs(path, variant)
		}
	}
	if kind := s.Get("type").Text(); kind != "" {
		p.at(path).kinds[strings.Replace(kind, "integer", "number", 1)] = true
	}
	for _, value := range append(s.Get("enum").Texts(), rawjson.Array(s.Get("const")).Texts()...) {
		p.at(path).values[value] = true
	}
	for name, field := range s.Get("properties").Members() {
		p.addField(path+"/"+name, slices.Contains(s.Get("required").Texts(), name))
		p.addTheirs(path+"/"+name, field)
	}
	for _, keyword := range []string{"items", "additionalProperties"} {
		if each := s.Get(keyword); each.Len() > 0 {
			p.addTheirs(path+"/*", each)
		}
	}
}

// differences compares ours with theirs where theirs says something: an SDK may leave a field or a type unchecked.
func differences(ours, theirs places) (all []string) {
	names := func(set map[string]bool) string { return strings.Join(slices.Sorted(maps.Keys(set)), ",") }
	for _, path := range slices.Sorted(maps.Keys(theirs)) {
		we, they := ours[path], theirs[path]
		switch {
		case we == nil:
			all = append(all, path+" is not in our table")
		case len(they.kinds) > 0 && names(we.kinds) != names(they.kinds):
			all = append(all, fmt.Sprintf("%s has the types %s, and in the SDK %s", path, names(we.kinds), names(they.kinds)))
		case names(we.values) != names(they.values):
			all = append(all, fmt.Sprintf("%s has the values %s, and in the SDK %s", path, names(we.values), names(they.values)))
		case we.alwaysRequired() != they.alwaysRequired():
			all = append(all, path+" is required in only one of the two")
		}
	}
	return all
}

// sdkOnly matches the differences that are intended.
var sdkOnly = regexp.MustCompile(strings.Join([]string{
	// It takes content that is missing as empty.
	`^(CallToolResult|CreateMessageRequestParams/.*)/content is required`,
	// These have one type for all revisions, and 2026-07-28 has no such tasks.
	`^(DiscoverResult/capabilities/tasks|SubscriptionsAcknowledgedNotificationParams/_meta/.*(progressToken|related-task))`,
	// Each of its variants requires one way to list choices. Our table has one variant for strings, and one for arrays.
	`^ElicitRequestParams/requestedSchema/properties/\*/(enum|oneOf|items/\w+) is required`,
}, "|"))

func TestOurShapesHaveEveryFieldOfTheSDKsTypes(t *testing.T) {
	november, latest := shape.Of(revision.LatestWithHandshake()), shape.Of(revision.Latest())
	ours := map[string]*shape.Type{"CreateTaskResult": november.Task, "ElicitRequestParams": november.Requests["elicitation/create"],
		"CreateMessageRequestParams": november.Requests["sampling/createMessage"], "DiscoverResult": latest.Results["server/discover"],
		"SubscriptionsAcknowledgedNotificationParams": latest.Notifications["notifications/subscriptions/acknowledged"]}
	for _, byMethod := range []map[string]*shape.Type{november.Results, november.Notifications} {
		for _, typ := range byMethod {
			ours[typ.Name] = typ
		}
	}
	delete(ours, "NotificationParams") // the SDK does not export it

	names, _ := json.Marshal(slices.Sorted(maps.Keys(ours)))
	cmd := exec.Command(peer.Program(t, "node"), "testdata/types.mjs", peer.Modules(t))
	cmd.Stdin = bytes.NewReader(names)
	out, err := cmd.CombinedOutput()
	schemas, _ := rawjson.Parse(out, 0)
	if err != nil || schemas.Len() != len(ours) {
		t.Fatalf("%d of %s: %v\n%.2000s", schemas.Len(), names, err, out)
	}
	compared := 0
	for name, theirs := range schemas.Members() {
		we, they := places{}, places{}
		we.addOurs(name, ours[name])
		they.addTheirs(name, theirs)
		compared += len(they)
		for _, difference := range differences(we, they) {
			if !sdkOnly.MatchString(difference) {
				t.Error(difference)
			}
		}
	}
	t.Log(compared, "places in", len(ours), "types")
}
