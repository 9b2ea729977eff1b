//go:build unix

package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/wire/rawjson"
)

// process is the real binary, spoken to line by line.
type process struct {
	t   testing.TB
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func command(t testing.TB, env ...string) *exec.Cmd {
	cmd := exec.Command(peer.Binary(t, "cli-catalog-mcp"))
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "CLICATALOG_ONLINE_INSTALL_SEARCH=0", "CLICATALOG_CACHE_PATH=memory"}, env...)
	return cmd
}

// start opens a session of 2025-11-25 with the given client capabilities.
func start(t testing.TB, capabilities string, env ...string) *process {
	t.Helper()
	p := launch(t, env...)
	p.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":`+capabilities+`,"clientInfo":{"name":"test","version":"1"}}`)
	p.send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return p
}

func launch(t testing.TB, env ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: command(t, env...)}
	p.in, _ = p.cmd.StdinPipe()
	out, _ := p.cmd.StdoutPipe()
	p.out, p.cmd.Stderr = bufio.NewReader(out), os.Stderr
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stuck := time.AfterFunc(time.Minute, func() { _ = p.cmd.Process.Kill() })
	t.Cleanup(func() { p.stop(); stuck.Stop() })
	return p
}

func (p *process) stop() {
	if p.cmd.ProcessState != nil {
		return
	}
	p.in.Close()
	if err := p.cmd.Wait(); err != nil {
		p.t.Errorf("the server ended with %v", err)
	}
}

func (p *process) send(line string) {
	p.t.Helper()
	if _, err := io.WriteString(p.in, line+"\n"); err != nil {
		p.t.Fatal(err)
	}
}

func (p *process) receive() rawjson.Value {
	p.t.Helper()
	line, err := p.out.ReadBytes('\n')
	if err != nil {
		p.t.Fatal(err)
	}
	message, err := rawjson.Parse(line, 0)
	if err != nil {
		p.t.Fatal(err)
	}
	return message
}

// request returns the next message that is no notification.
func (p *process) request(method, params string) rawjson.Value {
	p.t.Helper()
	p.send(fmt.Sprintf(`{"jsonrpc":"2.0","id":"q","method":%q,"params":%s}`, method, params))
	for {
		if message := p.receive(); message.Get("id").Exists() {
			return message
		}
	}
}

func (p *process) call(arguments string) rawjson.Value {
	p.t.Helper()
	return p.request("tools/call", `{"name":"get_clis","arguments":`+arguments+`}`)
}

// each returns one text member of every element of a list.
func each(list rawjson.Value, key string) (texts []string) {
	for element := range list.Elements() {
		texts = append(texts, element.Get(key).Text())
	}
	return texts
}

func results(response rawjson.Value) rawjson.Value {
	return response.Get("result").Get("structuredContent").Get("results")
}

// install makes a folder of commands that do nothing, and the variable that has only it searched.
func install(t testing.TB, names ...string) (folder, variable string) {
	folder = t.TempDir()
	for _, name := range names {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("#!/bin/sh\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return folder, "CLICATALOG_INCLUDE_PATHS=" + folder
}
