//go:build e2e

// Package clients_test compares what the profiles predict with what the real clients do.
package clients_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"mcpscope/internal/check/conformance"
	"mcpscope/internal/connect"
	"mcpscope/internal/connect/connecttest"
	"mcpscope/internal/e2e/faulty"
	"mcpscope/internal/finding"
	"mcpscope/internal/mcp"
	"mcpscope/internal/wire/revision"
)

func TestMain(m *testing.M) {
	faulty.Main()
	os.Exit(m.Run())
}

// servers returns the chosen servers and a sample of the generated ones. With E2E_ALL_SERVERS it returns all.
func servers() []faulty.Server {
	stateless := faulty.Server{Name: revision.V20260728, Revision: revision.V20260728}
	if os.Getenv("E2E_ALL_SERVERS") != "" {
		return slices.Concat(faulty.Chosen(), faulty.EachField(faulty.Server{}, faulty.Many), faulty.EachField(stateless, faulty.Many))
	}
	// There are three servers for each field, so a step that is no multiple of three takes each kind of change in turn.
	return slices.Concat(faulty.Chosen(), every(2, faulty.EachField(faulty.Server{}, faulty.Basic)), every(11, faulty.EachField(stateless, faulty.Basic)))
}

func every[T any](step int, list []T) (sample []T) {
	for i := 0; i < len(list); i += step {
		sample = append(sample, list[i])
	}
	return sample
}

// prediction has each client's verdict on a server.
type prediction map[string]finding.Verdict

var requests = []mcp.Request{mcp.CallTool(faulty.Tool, faulty.JSON(`{"city":"Bern"}`)), mcp.ReadResource(faulty.Resource), mcp.GetPrompt(faulty.Prompt, nil)}

// predict does what a driver does, and returns for each client the verdict that stops it first.
func predict(t *testing.T, to faulty.Target, requests []mcp.Request, lists []mcp.Kind) prediction {
	conn := connecttest.Inspected(t, connect.Profile{Target: to.Target()}, conformance.NewInspector())
	defer conn.Close()
	// No server here is slow. One that leaves a request unanswered must not take long.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	first := prediction{}
	take := func(a conformance.Assessment) {
		for _, v := range a.Clients {
			old, known := first[v.Name]
			if !known || v.Broken() && (!old.Broken() || v.Stage.Before(old.Stage)) || old.Verdict == finding.Works {
				first[v.Name] = v
			}
		}
	}
	client, err := conn.Open(ctx, connect.ClientOptions{HandshakeFirst: true, Decline: true})
	if err != nil {
		take(conformance.Assessment{Clients: conformance.Check(ctx, conn, conformance.Options{}).Clients})
		return first
	}
	read := map[mcp.Kind]conformance.Listed{}
	for _, kind := range lists {
		list, err := client.List(ctx, kind)
		read[kind] = conformance.Listed{List: list, Err: err}
	}
	listed := conformance.NewSurvey(conn, client.Info(), read).Assess()
	// The loss of a tool shows when it is called.
	listed.Clients = slices.DeleteFunc(listed.Clients, func(v finding.Verdict) bool {
		return v.Verdict == finding.Degraded && !slices.ContainsFunc(v.Lost, func(lost string) bool { return strings.HasPrefix(lost, "the list of") })
	})
	take(listed)
	for _, r := range requests {
		result, err := client.Do(ctx, r)
		take(conformance.AssessAttempt(ctx, conn, client, conformance.Attempt{Request: r, Result: result, Err: err}, false))
	}
	return first
}

func (s stop) stage() finding.Stage {
	switch {
	case s.Step == "" || s.Step == "start" || s.Step == "connect":
		return finding.Stage(s.Step)
	case strings.HasSuffix(s.Step, "list"):
		return finding.List
	}
	return finding.Call
}

// compare runs a real client against the servers, and fails for each on which it does not do what was predicted.
func compare(t *testing.T, name string, run driver, all []faulty.Server, targets []target, predicted []prediction) {
	j := job{Targets: targets, Tool: faulty.Tool, Resource: faulty.Resource, Prompt: faulty.Prompt, Seconds: 3, Parallel: 32}
	stops := run(t, j)
	// A busy machine can cause a time-out, so the servers that disagree get more time.
	var again []int
	j.Targets, j.Seconds, j.Parallel = nil, 15, 8
	for i, s := range stops {
		if s.stage() != predicted[i][name].Stage {
			again, j.Targets = append(again, i), append(j.Targets, targets[i])
		}
	}
	if len(again) > 0 {
		for k, s := range run(t, j) {
			stops[again[k]] = s
		}
	}
	counts := map[string]int{}
	for i, s := range stops {
		v := predicted[i][name]
		counts[v.Label()]++
		// "unknown" is no prediction, so an SDK may have it only in the two cases that the manual names.
		mayBeUnknown := drivers[name] == nil || all[i].Revision == revision.V20260728 || strings.Contains(all[i].Name, "NaN")
		if s.stage() != v.Stage || v.Verdict == finding.Unknown && !mayBeUnknown {
			t.Errorf("%s: predicted %s %v; it stopped at %s\n%.300s", all[i].Name, v.Label(), v.Findings, cmp.Or(s.Step, "no step"), s.Error)
		}
	}
	t.Log(len(stops), "servers:", fmt.Sprint(counts))
}

func host(t *testing.T, all []faulty.Server) (targets []target) {
	h := faulty.NewHost(t)
	for _, s := range all {
		targets = append(targets, target{h.Add(s), s.Revision == revision.V20260728})
	}
	return targets
}

func TestEachSDKStopsWhereItsProfileSays(t *testing.T) {
	all := servers()
	targets := host(t, all)
	predicted := each(targets, 8, func(to target) prediction { return predict(t, to.Target, requests, mcp.Kinds()) })
	for name, run := range drivers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			compare(t, name, run, all, targets, predicted)
		})
	}
}
