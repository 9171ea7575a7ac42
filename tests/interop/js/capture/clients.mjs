// Each SDK in each module system, and code that connects as an application would.
import { createRequire } from "node:module";
import { TOKEN } from "./live.mjs";

const PARTS = {
  1: ["index", "stdio", "sse", "streamableHttp", "websocket", "auth-extensions"].map(
    (each) => `sdk/client/${each}.js`,
  ),
  2: ["client", "client/stdio"],
};
export const headers = { authorization: `Bearer ${TOKEN}` };

export async function load(major, system = "esm") {
  const one = system === "esm" ? (name) => import(name) : createRequire(import.meta.url);
  const parts = PARTS[major].map((each) => one(`@modelcontextprotocol/${each}`));
  return Object.assign({}, ...(await Promise.all(parts)));
}

export function transportOf(sdk, kind, origin, options = { requestInit: { headers } }) {
  if (kind === "sse") return new sdk.SSEClientTransport(new URL("/sse", origin), options);
  if (kind !== "stdio")
    return new sdk.StreamableHTTPClientTransport(new URL(`/${kind}`, origin), options);
  return new sdk.StdioClientTransport({
    command: process.execPath,
    args: ["live.mjs", "stdio"],
    env: { API_TOKEN: TOKEN },
    cwd: import.meta.dirname,
  });
}

export async function connected(sdk, transport, options) {
  const client = new sdk.Client({ name: "test", version: "1" }, options);
  await client.connect(transport).catch(async (error) => {
    await transport.close(); // Or else one for HTTP+SSE would try for ever.
    throw error;
  });
  return client;
}

export const call = async (client, name = "hello") =>
  (await client.callTool({ name, arguments: {} })).content[0].text;

export async function hello(sdk, transport, options) {
  const client = await connected(sdk, transport, options);
  try {
    return await call(client);
  } finally {
    await client.close();
  }
}
