// For node:test and for jest.

const assert = require("node:assert");
const { existsSync } = require("node:fs");
const { serve, withReplay } = require("mcp-replay");
const { server, use } = require("./client.cjs");

const test = globalThis.test ?? require("node:test").test;
const runner = globalThis.test ? "jest" : "node";

test("records and replays", async () => {
  for (const source of ["live", "recorded"]) {
    await withReplay(`${runner}.jsonl`, { server }, async (replay) => {
      await use(2, replay.command, ["status"]);
      assert.deepStrictEqual(replay.calls.map((each) => each.source), [source]);
    });
  }
});

test("keeps no recording of a failure", async () => {
  const failing = withReplay("failed.jsonl", { server }, async (replay) => {
    await use(1, replay.url, ["status"]);
    throw new Error("mine");
  });
  await assert.rejects(failing, /mine/);
  assert.ok(!existsSync("failed.jsonl"));
});

test("fails on a miss when it is disposed of", async () => {
  const replay = await serve("demo");
  await use(1, replay.url, ["unknown"]);
  await assert.rejects(replay[Symbol.asyncDispose](), /no recording of tools\/call unknown/);
});

test("says how to install the program", async () => {
  process.env.MCP_REPLAY_PROGRAM = "no-such-program";
  await assert.rejects(serve("demo"), /pip install/);
});
