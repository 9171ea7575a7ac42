import { ToolError } from "mcp-replay";
import { test } from "mcp-replay/vitest";
import { describe, expect, vi } from "vitest";
import { server, use } from "./client.cjs";

const GLAD = '{"mood": "glad"}';

describe.for([1, 2])("sdk%i", (sdk) => {
  test.for(["url", "command"] as const)("%s", async (way, { mcpReplay }) => {
    const replay = await mcpReplay({ server });
    expect(await use(sdk, replay[way], ["status"])).toEqual([GLAD]);
    expect(replay.calls).toMatchObject([{ name: "status", source: process.env.SOURCE }]);
    replay.assertCalled("status", {}, { times: 1 });
    expect(() => replay.assertNotCalled("status")).toThrow("0. status {}");
  });
});

test("several", async ({ mcpReplay }) => {
  const replay = await mcpReplay({ servers: { a: server, b: server } });
  await use(1, replay.server("b").url, ["count"]);
  await use(2, replay.mcpServers.a.command, ["status"]);
  expect(replay.calls.map((each) => each.server)).toEqual(["b", "a"]);
  expect(() => replay.url).toThrow("replay.server('a').url");
  replay.assertOrder("count", "status");
  replay.assertAllPlayed();
});

test("written answers and faults", async ({ mcpReplay }) => {
  const faults = { faults: [{ kind: "tool_error", when: { tool: "broken" } }] };
  const replay = await mcpReplay({ faults });
  replay.answer("add", async ({ a, b }) => a + b);
  replay.answer("add", "first", { times: 1 });
  replay.answer("pay", () => {
    throw new ToolError("Declined");
  });
  replay.answer("lock", () => ({ toolError: "Locked" }));
  expect(await use(1, replay.url, ["lock"])).toEqual(["Locked"]);
  const sum = ["add", { a: 1, b: 2 }];
  const texts = await use(2, replay.url, sum, sum, ["pay"], ["broken"]);
  expect(texts.slice(0, 3)).toEqual(["first", "3", "Declined"]);
  vi.useFakeTimers();
  replay.assertFaultsFired();
  vi.useRealTimers();
});

test("a match function", async ({ mcpReplay }) => {
  const replay = await mcpReplay({ cassette: "demo", match: { add_task: (old) => old.hours === 12 } });
  expect((await use(1, replay.url, ["add_task", { title: "x" }]))[0]).toContain("Design");
  // @ts-expect-error The option does not exist.
  await expect(mcpReplay({ recordMod: "all" })).rejects.toThrow("Did you mean 'recordMode'");
});

test("unusual values", async ({ mcpReplay }) => {
  const replay = await mcpReplay();
  replay.answer("echo", () => ({ id: 1234567890123456789n }));
  await use(2, replay.url, ["echo", { text: "one\u2028two" }]);
  expect(replay.calls[0].result?.structuredContent).toEqual({ id: 1234567890123456789n });
  replay.assertCalled("echo", { text: "one\u2028two" });
  for (const text of [/one/, expect.any(String), undefined, () => true])
    expect(() => replay.assertNotCalled("echo", { text })).toThrow("arguments.text");
});

test("FAILS on a fault that never fires", async ({ mcpReplay }) => {
  await mcpReplay({ cassette: "demo", faults: "tool_error" });
});

test("FAILS without await", ({ mcpReplay }) => {
  mcpReplay({ cassette: "demo" });
});

test("FAILS when it ends, after another replay has recorded", async ({ mcpReplay }) => {
  await mcpReplay({ cassette: "demo", strict: true });
  await use(1, (await mcpReplay({ server })).url, ["status"]);
});

test("FAILS on a swallowed miss", async ({ mcpReplay }) => {
  await use(1, (await mcpReplay({ cassette: "demo" })).url, ["unknown"]);
});

test("FAILS by itself", async ({ mcpReplay }) => {
  await use(1, (await mcpReplay({ server })).url, ["status"]);
  expect(1).toBe(2);
});
