// For node:test, jest and vitest with its globals. Two tests record into one cassette.

const { serve, withReplay } = require("mcp-replay");
const { server, use } = require("./client.cjs");

const test = globalThis.test ?? require("node:test").test;

test("first", () =>
  withReplay(process.env.CASSETTE, { server }, (replay) => use(1, replay.url, ["status"])));

test("second", async () => {
  for (const _ of ["one replay", "another"]) {
    const replay = await serve(process.env.CASSETTE, { server });
    await use(1, replay.url, ["status"]);
    await replay.close({ passed: true });
  }
});
