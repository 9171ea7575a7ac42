// For either runner, with its setup line. The code under test swallows each error.
import assert from "node:assert/strict";
import { request } from "node:http";
import { withoutCapture, withReplay } from "mcp-replay";
import { call, connected, hello, load, transportOf } from "./clients.mjs";
import { listen } from "./live.mjs";

const { test } = await import(process.env.VITEST ? "vitest" : "node:test");
const { origin } = await listen();
const allowed = await listen(() => {});
const sdk = await load(1);
const swallowing = (name, body) => test(name, () => body().catch(() => {}));

await hello(sdk, transportOf(sdk, "mcp", origin)).catch(() => {});

swallowing("a WebSocket", () =>
  hello(sdk, new sdk.WebSocketClientTransport(new URL(origin.replace("http", "ws")))),
);

swallowing("another HTTP library", () => {
  const fetch = (url, { method }) =>
    new Promise((resolve, reject) => request(url, { method }, resolve).on("error", reject).end());
  return hello(sdk, transportOf(sdk, "mcp", origin, { fetch }));
});

for (const kind of ["stdio", "mcp"])
  swallowing(`an unknown copy over ${kind}`, async () => {
    const file = kind === "stdio" ? "stdio" : "streamableHttp";
    const copy = await import(`../vendored/client/${file}.js`);
    return hello(sdk, transportOf(copy, kind, origin));
  });

swallowing("a later release", async () => {
  const copy = await import("framework");
  return hello(sdk, transportOf(copy, "stdio"));
});

test("passes with a replay's own URL and command", () =>
  withReplay(null, {}, async (replay) => {
    replay.answer("hello", "written");
    const overHttp = new sdk.StreamableHTTPClientTransport(new URL(replay.url));
    const overStdio = new sdk.StdioClientTransport({ command: replay.command });
    for (const each of [overHttp, overStdio]) assert.equal(await hello(sdk, each), "written");
  }));

let shared;
test("passes and leaves a connection open", async () => {
  shared = await connected(sdk, transportOf(sdk, "mcp", allowed.origin));
});

swallowing("a shared connection", () => call(shared).finally(() => shared.close()));

test("passes without capture", async () => {
  const transport = transportOf(sdk, "mcp", allowed.origin);
  const client = await withoutCapture(() => connected(sdk, transport));
  await call(client);
  await client.close();
});
