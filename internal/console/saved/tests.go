package saved

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"mcpscope/internal/check/suite"
	"mcpscope/internal/connect"
	"mcpscope/internal/console/testfiles"
	"mcpscope/internal/mcp"
	"mcpscope/internal/schema"
	"mcpscope/internal/transcript/har"
	"mcpscope/internal/transcript/redact"
	"mcpscope/internal/wire/jq"
	"mcpscope/internal/wire/limit"
	"mcpscope/internal/wire/rawjson"
)

// TestsName is the name of the test file that saved calls are exported as.
const TestsName = "saved-calls.yaml"

// Tests returns a server's saved calls as a test file, and their replies as its snapshots. Secrets are masked.
func (l *Library) Tests(ctx context.Context, server Server, policy connect.Policy, known *redact.Secrets) (file, snapshots []byte, err error) {
	var drafts []suite.Draft
	var replies suite.Snapshots
	var named suite.Server
	taken := map[string]bool{}
	for _, call := range server.Calls {
		secrets := known.Clone()
		secrets.AddAll(call.known)
		entries, _, err := har.ReadAll(bytes.NewReader(call.Request), limit.Limits{})
		if err != nil {
			return nil, nil, err
		}
		params, reply := rawjson.Value(call.Params), rawjson.Value(secrets.Message(call.Reply))
		d, ok := testfiles.DraftOf(mcp.Request{Method: call.Method, Params: params, Meta: params.Get("_meta")}, entries, secrets)
		if !ok {
			return nil, nil, fmt.Errorf("the saved call %q is a %s request, which a test cannot send", call.Name, call.Method)
		}
		d.Name = testfiles.FreeName(secrets.Text(call.Name), taken)
		taken[d.Name], d.Snapshot = true, reply.IsObject()
		if d.Snapshot {
			pointers, err := l.ignored(ctx, call.ID)
			if err != nil {
				return nil, nil, err
			}
			d.Ignore = pathsOf(pointers, reply)
			replies.Set(d.Name, reply)
		}
		if p, err := connect.DecodeProfile(call.Spec); err == nil {
			named = suite.ServerOf(p, policy.Endpoint(p))
		}
		drafts = append(drafts, d)
	}
	comment := "# The saved replies are in " + suite.SnapshotPath(TestsName) + ". Download it too, or run with --update.\n"
	return append([]byte(comment), suite.Write(named, drafts...)...), replies.Bytes(), nil
}

// pathsOf turns the pointers of replay.ParseIgnored into the paths of a test's ignore.
func pathsOf(pointers []string, reply rawjson.Value) (paths []string) {
	for key, value := range reply.Members() {
		for _, pointer := range pointers {
			keys := schema.Keys(pointer)
			if len(keys) > 0 && (keys[0] == key || keys[0] == "*") {
				keys = keys[1:]
			}
			path := jq.PathOf(value, keys)
			for i := range path {
				path[i].Each = keys[i] == "*"
			}
			if text := path.String(); len(keys) > 0 && !slices.Contains(paths, text) {
				paths = append(paths, text)
			}
		}
	}
	return paths
}
