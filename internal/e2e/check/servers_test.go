//go:build e2e

// Package check_test runs the conformance check and the client against other people's servers.
package check_test

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"mcpscope/internal/e2e/peer"
	"mcpscope/internal/target"
)

// starter makes a server reachable for the length of a test.
type starter func(t *testing.T) target.Target

func npm(program string, args ...string) starter {
	return func(t *testing.T) target.Target {
		dir := t.TempDir()
		return target.Target{Command: peer.NPM(t, program, args...), Dir: dir, Env: map[string]string{"MEMORY_FILE_PATH": filepath.Join(dir, "memory.json")}}
	}
}

func npmEverythingOver(transport string) starter {
	return func(t *testing.T) target.Target { return target.Target{URL: peer.NPMEverythingHTTP(t, transport)} }
}

func goEverything(t *testing.T) target.Target {
	return target.Target{Command: []string{peer.GoEverything(t)}}
}

func goEverythingOverHTTP(stateless bool) starter {
	return func(t *testing.T) target.Target { return target.Target{URL: peer.GoEverythingHTTP(t, stateless)} }
}

func script(name string) string {
	return filepath.Join(peer.Root(), "internal", "e2e", "check", "testdata", name)
}

// node runs a script that finds the pinned npm packages.
func node(name string, args ...string) starter {
	return func(t *testing.T) target.Target {
		return target.Target{Command: append([]string{peer.Program(t, "node"), script(name)}, args...), Env: map[string]string{"NODE_PATH": peer.Modules(t)}}
	}
}

func nodeOverHTTP(name string) starter {
	return func(t *testing.T) target.Target {
		address := peer.FreeAddress(t)
		_, port, _ := net.SplitHostPort(address)
		peer.Serve(t, address, node(name)(t).Command, "NODE_PATH="+peer.Modules(t), "PORT="+port)
		return target.Target{URL: "http://" + address + "/mcp"}
	}
}

// python runs a script with the Python that FastMCP was installed for.
func python(name string) starter {
	return func(t *testing.T) target.Target {
		program := filepath.Join(filepath.Dir(peer.Program(t, "fastmcp")), "python")
		if _, err := os.Stat(program); err != nil {
			program = peer.Program(t, "python3")
		}
		return target.Target{Command: []string{program, script(name)}, Env: map[string]string{"FASTMCP_CHECK_FOR_UPDATES": "off"}}
	}
}

func fastMCP(t *testing.T) target.Target { return python("harbour.py")(t) }

func fastMCPOverHTTP(t *testing.T) target.Target {
	address := peer.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	peer.Serve(t, address, append(fastMCP(t).Command, port), "FASTMCP_CHECK_FOR_UPDATES=off")
	return target.Target{URL: "http://" + address + "/mcp"}
}
