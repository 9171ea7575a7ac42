// As client.py, with a TypeScript SDK: `node client.js sdk|client PLAN`.
const [packageName, planText] = process.argv.slice(2);
const { target, era, steps, timeout } = JSON.parse(planText);
const limit = timeout && { timeout: timeout * 1000 };
const isFirst = packageName === "sdk";

const modules = isFirst
  ? ["client/index", "client/stdio", "client/sse", "client/streamableHttp", "types"].map(
      (name) => `sdk/${name}.js`,
    )
  : ["client", "client/stdio"];
const sdk = Object.assign(
  {},
  ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))),
);

const client = new sdk.Client(
  { name: "interop", version: "1" },
  {
    capabilities: { sampling: {}, elicitation: { form: {} }, roots: {} },
    ...(era === "stateless" && { versionNegotiation: { mode: "auto" } }),
  },
);
const word = { role: "assistant", model: "m", content: { type: "text", text: "word" } };
for (const [method, schema, answer] of [
  ["elicitation/create", sdk.ElicitRequestSchema, { action: "accept", content: { name: "Ada" } }],
  ["sampling/createMessage", sdk.CreateMessageRequestSchema, word],
  ["roots/list", sdk.ListRootsRequestSchema, { roots: [] }],
]) {
  client.setRequestHandler(isFirst ? schema : method, () => answer);
}

function transport() {
  if (Array.isArray(target)) {
    return new sdk.StdioClientTransport({ command: target[0], args: target.slice(1) });
  }
  const isSse = target.endsWith("/sse");
  return new (isSse ? sdk.SSEClientTransport : sdk.StreamableHTTPClientTransport)(new URL(target));
}

async function take(method, params) {
  const progress = [];
  const options = { onprogress: (report) => progress.push(report.progress), ...limit };
  switch (method) {
    case "tools/list":
      return { result: (await client.listTools(undefined, limit)).tools.map((tool) => tool.name) };
    case "tools/call": {
      const rest = isFirst ? [undefined, options] : [options];
      return { result: await client.callTool(params, ...rest), progress };
    }
    case "resources/read":
      return { result: await client.readResource(params), progress };
    case "prompts/get":
      return { result: await client.getPrompt(params), progress };
    case "task": {
      const stream = client.experimental.tasks.callToolStream(params, undefined, { task: {} });
      const updates = await Array.fromAsync(stream);
      const { result, error } = updates.at(-1);
      return { result: result ?? error.message, progress: updates.map((each) => each.task?.status) };
    }
  }
}

try {
  await client.connect(transport(), limit);
  const isStateless = !isFirst && client.getNegotiatedProtocolVersion() === "2026-07-28";
  if (!timeout && isStateless !== (era === "stateless")) throw new Error(`not in the ${era} era`);
  const seen = [];
  for (const step of steps) seen.push(await take(...step));
  console.log(JSON.stringify(seen));
} catch (error) {
  if (!timeout) throw error;
  console.error(String(error));
  process.exitCode = 3;
}
await client.close();
