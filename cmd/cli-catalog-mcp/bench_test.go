//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// All of these drive the real binary over stdio, on this machine's PATH.

const (
	lookup = `{"name":"ls"}`
	miss   = `{"name":"ripgrepp"}`
	query  = `{"query":"search text in files"}`
)

func cacheIn(b *testing.B) string {
	return "CLICATALOG_CACHE_PATH=" + filepath.Join(b.TempDir(), "catalog.db")
}

func (p *process) mustAnswer(arguments string) {
	if response := p.call(arguments); results(response).Len() == 0 {
		p.t.Fatalf("%s gave %s", arguments, response)
	}
}

// measure reports the median of what once returns, since a busy machine spoils the mean.
func measure(b *testing.B, once func() time.Duration) {
	var times []time.Duration
	for b.Loop() {
		times = append(times, once())
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[0].Seconds()*1000, "best-ms")
}

// BenchmarkColdStart times from the start of the process, through the handshake, to the first answer.
func BenchmarkColdStart(b *testing.B) {
	for _, c := range []struct {
		name, arguments string
		keepCache       bool
	}{{"lookup", lookup, false}, {"miss", miss, false}, {"list", `{}`, false}, {"query", query, true}, {"query-empty-cache", query, false}} {
		b.Run(c.name, func(b *testing.B) {
			cache := cacheIn(b)
			once := func() time.Duration {
				if !c.keepCache {
					cache = cacheIn(b)
				}
				began := time.Now()
				p := start(b, `{}`, cache)
				defer p.stop()
				p.mustAnswer(c.arguments)
				return time.Since(began)
			}
			once()
			measure(b, once)
		})
	}
}

func warm(b *testing.B, arguments string) {
	p := start(b, `{}`, cacheIn(b))
	p.mustAnswer(query)
	measure(b, func() time.Duration {
		began := time.Now()
		p.mustAnswer(arguments)
		return time.Since(began)
	})
}

func BenchmarkWarmLookup(b *testing.B) { warm(b, lookup) }
func BenchmarkWarmMiss(b *testing.B)   { warm(b, miss) }
func BenchmarkWarmQuery(b *testing.B)  { warm(b, query) }

// BenchmarkMemory gives the peak resident size after a mix of work that starts with an empty cache.
func BenchmarkMemory(b *testing.B) {
	p := start(b, `{}`, cacheIn(b))
	for b.Loop() {
		for _, arguments := range []string{query, lookup, miss, `{"depth":"capability"}`, `{"name":["go","git"],"depth":"capability"}`} {
			p.mustAnswer(arguments)
		}
		p.request("resources/read", `{"uri":"cli-catalog://inventory"}`)
	}
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	if _, err := fmt.Sscan(peak, &kib); err != nil {
		b.Skip("this system has no /proc")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(kib/1024, "peak-MiB")
}
