// The vitest fixture, with or without the setup line.
import { test } from "mcp-replay/vitest";
import { expect } from "vitest";
import { call, connected, hello, load, transportOf } from "./clients.mjs";
import { listen } from "./live.mjs";

const { origin } = await listen();
const sdk = await load(2);
const isLive = process.env.SOURCE === "live";

test("options", async ({ mcpReplay }) => {
  const replay = await mcpReplay({ capture: true, redact: "glad" });
  expect(replay.isRecording).toBe(isLive);
  await hello(sdk, transportOf(sdk, "mcp", origin));
  replay.assertCalled("hello");
});

test("a swallowed miss", async ({ mcpReplay }) => {
  await mcpReplay({ capture: true });
  const client = await connected(sdk, transportOf(sdk, "mcp", origin));
  await call(client, isLive ? "hello" : "other").catch(() => {});
  await client.close();
});

for (const name of ["first", "second"])
  test.concurrent(name, async ({ mcpReplay }) => {
    const replay = await mcpReplay({ capture: true });
    await hello(sdk, transportOf(sdk, "mcp", origin));
    replay.assertCalled("hello", {}, { times: 1 });
  });
