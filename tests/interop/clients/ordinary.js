// As ordinary.py, with a client from npm: `node ordinary.js PACKAGE ERA URL|COMMAND`.
// With `sse+` before the URL, it speaks HTTP+SSE.
const [packageName, era, place] = process.argv.slice(2);
const target = place.replace(/^sse\+/, "");
const timeout = 4000;
const calls = [
  ["list_tasks", {}],
  ["add_task", { title: "Design a website", hours: 12 }],
  ["add_task", { title: "Build a website", hours: 30 }],
];
const type = !target.startsWith("http") ? "stdio" : place.startsWith("sse+") ? "sse" : "http";
const reportError = (error) => console.log("the connection reports:", error.name);
const textOf = (result) => JSON.stringify(result.content[0]?.text ?? result.structuredContent);

async function connectWithSdk() {
  const isFirst = packageName.endsWith("/sdk");
  const parts = isFirst
    ? ["index", "stdio", "sse", "streamableHttp"].map((name) => `/client/${name}.js`)
    : ["", "/stdio"];
  const modules = await Promise.all(parts.map((part) => import(packageName + part)));
  const sdk = Object.assign({}, ...modules);
  const options = era === "stateless" ? { versionNegotiation: { mode: "auto" } } : {};
  const client = new sdk.Client({ name: "ordinary", version: "1" }, options);
  const remote = type === "sse" ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport;
  const transport =
    type === "stdio" ? new sdk.StdioClientTransport({ command: target }) : new remote(new URL(target));
  close = () => transport.close();
  await client.connect(transport, { timeout });
  client.onerror = (error) => isClosing || reportError(error);
  return {
    async toolNames() {
      const names = [];
      for (let page = 0, cursor; page < 20; page++) {
        const listed = await client.listTools(cursor === undefined ? undefined : { cursor }, { timeout });
        names.push(...listed.tools.map((tool) => tool.name));
        cursor = listed.nextCursor;
        if (cursor === undefined) return names;
      }
      throw new Error("too many pages");
    },
    call: (name, args) =>
      client.callTool({ name, arguments: args }, ...(isFirst ? [undefined] : []), { timeout }).then(textOf),
  };
}

// This client has no timeouts of its own.
function inTime(work) {
  let timer;
  const late = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error("timed out")), timeout);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

async function connectWithAiSdk() {
  const sdk = await import(packageName);
  const stdio = await import(`${packageName}/mcp-stdio`);
  const transport =
    type === "stdio"
      ? new stdio.Experimental_StdioMCPTransport({ command: target })
      : { type, url: target };
  const client = await inTime(sdk.createMCPClient({ transport }));
  close = () => client.close();
  let tools;
  return {
    async toolNames() {
      tools = await inTime(client.tools());
      return Object.keys(tools);
    },
    call: async (name, args) =>
      textOf(await inTime(tools[name].execute(args, { toolCallId: name, messages: [] }))),
  };
}

// It prints what the model would get.
async function connectWithMastra() {
  process.env.MASTRA_TELEMETRY_DISABLED = "1";
  const { MCPClient } = await import(packageName);
  const demo = type === "stdio" ? { command: target } : { url: new URL(target) };
  const client = new MCPClient({ servers: { demo }, timeout });
  close = () => client.disconnect();
  const isBefore1 = client.listTools === undefined;
  let tools;
  return {
    async toolNames() {
      tools = await (isBefore1 ? client.getTools() : client.listTools());
      // An agent turns each schema into JSON for its model.
      for (const tool of Object.values(tools)) {
        tool.inputSchema["~standard"].jsonSchema?.input({ target: "draft-07" });
      }
      return Object.keys(tools);
    },
    call: async (name, args) =>
      JSON.stringify(await tools[`demo_${name}`].execute(isBefore1 ? { context: args } : args)),
  };
}

const connectors = { "@ai-sdk/mcp": connectWithAiSdk, "@mastra/mcp": connectWithMastra };
let close = async () => {};
let isClosing = false;
let status = 0;
try {
  const client = await (connectors[packageName] ?? connectWithSdk)();
  console.log("tools:", ...(await client.toolNames()));
  for (const [name, args] of calls) {
    try {
      console.log(`${name}:`, (await client.call(name, args)).slice(0, 200));
    } catch (error) {
      console.log(`${name} failed:`, error.name);
    }
  }
} catch (error) {
  console.error(String(error));
  status = 3;
}
isClosing = true;
await close();
process.exit(status);
