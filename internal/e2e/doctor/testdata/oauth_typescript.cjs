// One protected TypeScript SDK server at a time. POST /setup replaces it.
const express = require("express");
const { McpServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { mcpAuthRouter, getOAuthProtectedResourceMetadataUrl } = require("@modelcontextprotocol/sdk/server/auth/router.js");
const { requireBearerAuth } = require("@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js");
const { InvalidTokenError } = require("@modelcontextprotocol/sdk/server/auth/errors.js");
const { DemoInMemoryAuthProvider } = require("@modelcontextprotocol/sdk/examples/server/demoInMemoryOAuthProvider.js");

function build({ origin, resourceServerUrl, throws }) {
  const provider = new DemoInMemoryAuthProvider();
  const verifier = {
    verifyAccessToken: (token) => provider.verifyAccessToken(token).catch((error) => {
      throw throws === "InvalidTokenError" ? new InvalidTokenError(error.message) : error;
    }),
  };
  const router = express.Router();
  router.use(mcpAuthRouter({ provider, issuerUrl: new URL(origin), resourceServerUrl: resourceServerUrl ? new URL(resourceServerUrl) : undefined }));
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(new URL(origin + "/mcp"));
  router.all("/mcp", requireBearerAuth({ verifier, resourceMetadataUrl }), async (req, res) => {
    const server = new McpServer({ name: "protected", version: "1" });
    server.registerTool("hello", { description: "Says hello." }, () => ({ content: [{ type: "text", text: "hello" }] }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await server.connect(transport);
    await transport.handleRequest(req, res);
  });
  return router;
}

let current;
express()
  .post("/setup", express.json({ type: "*/*" }), (req, res) => {
    current = build(req.body);
    res.sendStatus(204);
  })
  .use((req, res, next) => current(req, res, next))
  .listen(Number(process.argv[2]), "127.0.0.1");
