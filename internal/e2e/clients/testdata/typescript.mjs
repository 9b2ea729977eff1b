// Runs a TypeScript SDK's client against each target in the job on stdin, and prints where each stopped.
// Usage: node typescript.mjs NODE_MODULES v1|v2
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(process.argv[2] + "/");
const v1 = process.argv[3] === "v1";
const parts = v1
  ? ["index", "streamableHttp", "sse", "stdio"].map((name) => `@modelcontextprotocol/sdk/client/${name}.js`)
  : ["@modelcontextprotocol/client", "@modelcontextprotocol/client/stdio"];
const sdk = Object.assign({}, ...parts.map((name) => require(name)));
const job = JSON.parse(readFileSync(0, "utf8"));
const options = { timeout: job.seconds * 1000 };

function transportOf({ over, url, command }) {
  if (over === "stdio") return new sdk.StdioClientTransport({ command: command[0], args: command.slice(1) });
  return new (over === "sse" ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport)(new URL(url));
}

async function run(target) {
  const client = new sdk.Client({ name: "driver", version: "1" }, target.stateless && !v1 ? { versionNegotiation: { mode: "auto" } } : {});
  const call = { name: job.tool, arguments: { city: "Bern" } };
  const steps = {
    connect: () => client.connect(transportOf(target), options),
    "tools/list": () => client.listTools({}, options),
    "resources/list": () => client.listResources({}, options),
    "resources/templates/list": () => client.listResourceTemplates({}, options),
    "prompts/list": () => client.listPrompts({}, options),
    "tools/call": () => (v1 ? client.callTool(call, undefined, options) : client.callTool(call, options)),
    "resources/read": () => client.readResource({ uri: job.resource }, options),
    "prompts/get": () => client.getPrompt({ name: job.prompt }, options),
  };
  let result = { step: "" };
  for (const [step, take] of Object.entries(steps)) {
    try {
      const result = await take();
      // v2 does not ask for a list whose capability is missing, and returns an empty one.
      const feature = step.split("/")[0];
      if (step.endsWith("/list") && !client.getServerCapabilities()[feature] && result[feature]?.length === 0) throw new Error("not asked for");
    } catch (error) {
      result = { step, error: String(error) };
      break;
    }
  }
  await client.close().catch(() => {});
  return result;
}

// The SDK's own remarks must not mix with the results.
console.log = console.debug = console.warn = () => {};
const results = [];
let next = 0;
await Promise.all(
  Array.from({ length: job.parallel }, async () => {
    while (next < job.targets.length) {
      const i = next++;
      results[i] = await run(job.targets[i]);
    }
  }),
);
process.stdout.write(JSON.stringify(results), () => process.exit(0));
