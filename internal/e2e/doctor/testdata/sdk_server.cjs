// A server of the TypeScript SDK over HTTP, with a path for each way to write one. Its argument is its port.
const express = require("express");
const { randomUUID } = require("node:crypto");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { SSEServerTransport } = require("@modelcontextprotocol/sdk/server/sse.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");

const pause = (ms) => new Promise((done) => setTimeout(done, ms));

async function connect(transport) {
  const server = new McpServer({ name: "real", version: "1" });
  server.registerTool("silent", { description: "Sends nothing for a while." }, async () => {
    await pause(4000);
    return { content: [] };
  });
  await server.connect(transport);
  return transport;
}

const app = express().use(express.json());
const sessions = {};
const withSession = () => connect(new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID }));

app.all("/mcp", async (req, res) => {
  const id = req.get("mcp-session-id");
  if (id && !sessions[id]) return res.status(404).json({ jsonrpc: "2.0", id: null, error: { code: -32001, message: "Session not found" } });
  const transport = sessions[id] ?? (await connect(new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => (sessions[id] = transport),
  })));
  await transport.handleRequest(req, res, req.body);
});
app.all("/per-request", async (req, res) => (await withSession()).handleRequest(req, res, req.body));
app.all("/no-body", async (req, res) => (await withSession()).handleRequest(req, res));
const only = withSession();
app.all("/one-transport", async (req, res) => (await only).handleRequest(req, res, req.body));

app.get("/sse", async (req, res) => {
  const transport = new SSEServerTransport("/messages", res);
  sessions[transport.sessionId] = transport;
  await connect(transport);
});
app.post("/messages", (req, res) => sessions[req.query.sessionId].handlePostMessage(req, res, req.body));
app.listen(process.argv[2], "127.0.0.1");
