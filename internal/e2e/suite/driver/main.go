//go:build e2e

// Command driver is the client that the MCP conformance suite runs. It uses mcpscope as a person
// would: it signs in when told to, and then calls, reads and gets all that the server offers. It
// never looks at the scenario's name.
//
//	driver MCPSCOPE URL   run against a server
//	driver URL            act as the browser: follow the authorization request to its callback
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strings"

	"mcpscope/internal/target"
	"mcpscope/internal/wire/rawjson"
)

// scenario is what the suite tells a client.
type scenario struct {
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	PrivateKey   string `json:"private_key_pem"`
	ToolCalls    []toolCall
}

type toolCall struct {
	Name      string
	Arguments rawjson.Value
}

type client struct {
	scenario
	binary, url, dataDir string
	logins               int
}

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if len(os.Args) == 2 {
		resp, err := http.Get(os.Args[1])
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
	dataDir, err := os.MkdirTemp("", "mcpscope-suite-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dataDir)
	c := &client{binary: os.Args[1], url: os.Args[2], dataDir: dataDir}
	if text := os.Getenv("MCP_CONFORMANCE_CONTEXT"); text != "" {
		if err := json.Unmarshal([]byte(text), &c.scenario); err != nil {
			return err
		}
	}
	return c.explore()
}

func (c *client) explore() error {
	offer, err := c.do("describe")
	if err != nil {
		return err
	}
	calls := c.ToolCalls
	earlier := rawjson.Object()
	for tool := range offer.Get("tools").Elements() {
		if len(c.ToolCalls) == 0 {
			calls = append(calls, toolCall{tool.Get("name").Text(), sample(tool.Get("inputSchema"), earlier)})
		}
		earlier = tool.Get("inputSchema")
	}
	var failures []error
	try := func(args ...string) {
		// Exit 1 is the tool's own failure, or our refusal to call one that is invalid.
		if _, err := c.do(args...); err != nil && exitCode(err) != 1 {
			failures = append(failures, err)
		}
	}
	for _, call := range calls {
		try("call", "--tool", call.Name, "--args", call.Arguments.String())
	}
	for resource := range offer.Get("resources").Elements() {
		try("read", resource.Get("uri").Text())
	}
	for prompt := range offer.Get("prompts").Elements() {
		try("prompt", prompt.Get("name").Text())
	}
	return errors.Join(failures...)
}

// sample makes arguments of the required types. An object is the schema of the tool before, as
// describe printed it, so a server can see what survives the way out and back.
func sample(schema, object rawjson.Value) rawjson.Value {
	arguments := rawjson.Object()
	for _, name := range schema.Get("required").Texts() {
		switch schema.Get("properties").Get(name).Get("type").Text() {
		case "number", "integer":
			arguments = arguments.With(name, rawjson.Int(2))
		case "object":
			arguments = arguments.With(name, object)
		case "boolean":
			arguments = arguments.With(name, rawjson.Bool(true))
		default:
			arguments = arguments.With(name, rawjson.String("sample"))
		}
	}
	return arguments
}

// do runs a command, and once more after a sign-in if it ends with exit 4.
func (c *client) do(args ...string) (rawjson.Value, error) {
	args = append(args, "--answer", `elicitation/create={"action":"accept"}`)
	output, err := c.mcpscope(args...)
	if exitCode(err) != 4 || c.logins == 2 {
		return output, err
	}
	c.logins++
	login := []string{"login", "--client-metadata-url", "https://conformance-test.local/client-metadata.json"}
	if c.ClientID != "" {
		login = append(login, "--client-id", c.ClientID, "--client-secret", c.ClientSecret)
	}
	if c.PrivateKey != "" {
		if err := os.WriteFile(c.dataDir+"/client.pem", []byte(c.PrivateKey), 0o600); err != nil {
			return nil, err
		}
		login = append(login, "--private-key", c.dataDir+"/client.pem")
	}
	if _, err := c.mcpscope(append(login, strings.Fields(os.Getenv("LOGIN_FLAGS"))...)...); err != nil {
		return nil, err
	}
	return c.mcpscope(args...)
}

func (c *client) mcpscope(args ...string) (rawjson.Value, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(c.binary, append(args, "--url", c.url, "--json", "--data-dir", c.dataDir)...)
	cmd.Env = []string{"BROWSER=" + target.ShellQuote(self), "HOME=" + c.dataDir}
	var stdout bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dataDir, &stdout, os.Stderr
	err = cmd.Run()
	output, _ := rawjson.Parse(stdout.Bytes(), 0)
	return output, err
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}
