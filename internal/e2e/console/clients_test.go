//go:build e2e

package console_test

import (
	"strings"
	"testing"

	"mcpscope/internal/e2e/drive"
	"mcpscope/internal/e2e/faulty"
)

func line(client, verdict string) string {
	return `#clients [data-client="` + client + `"][data-verdict="` + verdict + `"]`
}

func TestTheConnectionPageOpensWithAVerdictForEachClient(t *testing.T) {
	host, b := faulty.NewHost(t), drive.StartConsole(t).Browser(t)
	long := "<b>" + strings.Repeat("n", 55)
	server := faulty.With("tools/list", "/result/tools/1/name", `"`+long+`"`).With("prompts/list", "/result/nextCursor", "null").
		With("tools/call", "/result/content", "")
	c := b.Connect(host.Add(server).URL)
	b.See(line("typescript-sdk", "degraded"), "the list of prompts", "nextCursor is null", "Fix.")
	b.See(line("cursor", "degraded"), long)
	b.See(line("claude-desktop", "fails"), "fails at list")
	b.See(line("vscode", "unknown"), "is not known")
	b.See(line("python-sdk", "works"))
	b.Look("clients-connection")

	b.Open(c + "/tools?name=" + faulty.Tool)
	b.Fill(drive.Field("city"), "Bern")
	b.Follow("#send", "")
	b.See(`.finding[data-code="tool-result-malformed"]`, "result/content is missing", "Breaks: python-sdk (at call)")
	b.Look("clients-call")
	b.Open(c)
	b.See(line("python-sdk", "degraded"), "It loses "+faulty.Tool)
}

func TestTheCheckSettlesTheClientsThatBeginWithInitialize(t *testing.T) {
	b := drive.StartConsole(t).Browser(t)
	server := faulty.Server{Stateless: &faulty.Server{Revision: "2026-07-28"}}.With("initialize", "/result/instructions", "null")
	c := b.Connect(faulty.NewHost(t).Add(server).URL)
	b.See(line("go-sdk", "works"))
	b.See(line("typescript-sdk", "unknown"), "begins with initialize")
	b.Look("clients-untried")
	b.Follow("#clients button", "Run the check")
	b.See(line("typescript-sdk", "fails"), "instructions is null")
	b.See(`[aria-label="Faults that break a client"]`, "handshake-malformed", "Breaks:")
	b.Look("clients-check")
	b.Open(c)
	b.See(line("typescript-sdk", "fails"), "fails at connect")
	b.See(line("python-sdk", "works"))
}
