// Calls each tool that has an outputSchema, and prints what Ajv and its formats say of the result.
// A text field gets an argument of its own name, which the server may copy only if it fits.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import Ajv from "ajv";
import Ajv2020 from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

const [command, ...args] = process.argv.slice(2);
const client = new Client({ name: "survey", version: "1" });
await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
const problems = {};
for (const { name, outputSchema } of (await client.listTools()).tools) {
  const Dialect = /draft-07/.test(outputSchema.$schema) ? Ajv : Ajv2020;
  const ajv = addFormats(new Dialect({ strict: false, logger: false }));
  const fields = Object.keys(outputSchema.properties ?? {});
  problems[name] = [];
  for (const given of [undefined, "example.com/docs", "https://example.com/a b", "", -1.5]) {
    try {
      const call = { name, arguments: Object.fromEntries(fields.map((each) => [each, given])) };
      const { structuredContent } = await client.callTool(call);
      if (!ajv.validate(outputSchema, structuredContent)) problems[name].push(ajv.errorsText());
    } catch (error) {
      problems[name].push(error.message.split("\n").at(-1));
    }
  }
}
console.log(JSON.stringify(problems));
await client.close();
