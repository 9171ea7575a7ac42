// For node:test and for jest. It does what `await using` does, which Node 22 cannot parse.

const assert = require("node:assert");
const { serve } = require("mcp-replay");
const { server, use } = require("./client.cjs");

const test = globalThis.test ?? require("node:test").test;

test("the mood", async () => {
  const replay = await serve(process.env.CASSETTE, { server });
  try {
    assert.match((await use(1, replay.url, ["status"]))[0], new RegExp(process.env.MOOD));
  } finally {
    await replay[Symbol.asyncDispose]();
  }
});
