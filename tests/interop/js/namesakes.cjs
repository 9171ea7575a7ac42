// For jest, and vitest with its globals. Two tests of one name record into one cassette.

const { withReplay } = require("mcp-replay");
const { server, use } = require("./client.cjs");

test.each(["status", "count"])("calls", (tool) =>
  withReplay(process.env.CASSETTE, { server }, async (replay) => {
    await use(1, replay.url, [tool]);
    expect(tool).not.toBe(process.env.FAILING);
  }));
