// A small server on @modelcontextprotocol/server, for both eras: stdio, or HTTP if PORT is set.
// On stdio it first waits for DELAY_MS, as a server does behind npx.
const { createServer } = require("node:http");
const { Readable } = require("node:stream");
const { McpServer, createMcpHandler } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");

function build() {
  const server = new McpServer({ name: "harbour", version: "1.0.0" });
  server.registerTool("tide", { description: "Tell the tide." }, () => ({ content: [{ type: "text", text: "high" }] }));
  return server;
}

if (process.env.PORT) {
  const handler = createMcpHandler(build);
  createServer(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? Readable.toWeb(request) : null;
    const reply = await handler.fetch(new Request(`http://${headers.host}${request.url}`, { method, headers, body, duplex: "half" }));
    response.writeHead(reply.status, Object.fromEntries(reply.headers));
    for await (const chunk of reply.body ?? []) {
      response.write(chunk);
    }
    response.end();
  }).listen(process.env.PORT, "127.0.0.1");
} else {
  setTimeout(() => serveStdio(build), Number(process.env.DELAY_MS ?? 0));
}
