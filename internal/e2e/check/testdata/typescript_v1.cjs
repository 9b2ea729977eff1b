// A small server on @modelcontextprotocol/sdk, over stdio.
// With the argument "low-level" it has its own handlers, and otherwise those of McpServer.
const { Server } = require("@modelcontextprotocol/sdk/server/index.js");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { CallToolRequestSchema, ListToolsRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

const info = { name: "harbour", version: "1.0.0" };

function build() {
  if (process.argv[2] !== "low-level") {
    const server = new McpServer(info);
    server.registerTool("tide", { description: "Tell the tide." }, () => ({ content: [{ type: "text", text: "high" }] }));
    return server;
  }
  const server = new Server(info, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [{ name: "tide", description: "Tell the tide.", inputSchema: { type: "object" } }] }));
  server.setRequestHandler(CallToolRequestSchema, () => ({ content: [], isError: true }));
  return server;
}

build().connect(new StdioServerTransport());
