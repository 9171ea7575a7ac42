// Calls tools with either official SDK, and swallows every error.

async function use(sdk, target, ...calls) {
  const parts = sdk === 1
    ? ["sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js"]
    : ["client", "client/stdio"];
  const own = Object.assign({}, ...parts.map((each) => require(`@modelcontextprotocol/${each}`)));
  const client = new own.Client({ name: "test", version: "1" });
  await client.connect(
    target.startsWith("http")
      ? new own.StreamableHTTPClientTransport(new URL(target))
      : new own.StdioClientTransport({ command: target }),
  );
  const texts = [];
  for (const [name, given = {}] of calls) {
    const result = await client.callTool({ name, arguments: given }).catch(() => null);
    texts.push(result?.content[0].text ?? null);
  }
  await client.close();
  return texts;
}

module.exports = { use, server: JSON.parse(process.env.SERVER) };
