// Prints the JSON Schema of each of the TypeScript SDK's types that stdin names.
// Usage: node types.mjs NODE_MODULES
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(process.argv[2] + "/");
const z = require("zod/v4");
const [v1, v2] = [require("@modelcontextprotocol/sdk/types.js"), require("@modelcontextprotocol/core")];
const schemas = {};
for (const name of JSON.parse(readFileSync(0, "utf8"))) {
  const type = v1[name + "Schema"] ?? v2[name + "Schema"];
  schemas[name] = type && z.toJSONSchema(type, { io: "input", unrepresentable: "any" });
}
process.stdout.write(JSON.stringify(schemas));
