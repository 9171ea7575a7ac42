// `serve` and `withReplay` under node:test, with no setup line.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isRecording, serve, withReplay } from "mcp-replay";
import { hello, load, transportOf } from "./clients.mjs";
import { listen } from "./live.mjs";

const { origin } = await listen();
const [esm, cjs] = [await load(2), await load(1, "cjs")]; // Before any hook is in place.
const capture = true;
const isLive = process.env.SOURCE === "live";

test("serve", async () => {
  const replay = await serve("blocks/serve", { capture });
  assert.deepEqual([replay.isRecording, isRecording()], [isLive, isLive]);
  const text = await hello(esm, transportOf(esm, "mcp", origin));
  replay.server("localhost").assertCalled("hello", {}, { times: 1 });
  await replay.close();
  assert.match(text, /^glad /);
});

test("blocks side by side", () => {
  const block = (sdk, kind) =>
    withReplay(`blocks/${kind}`, { capture }, async (replay) => {
      assert.match(await hello(sdk, transportOf(sdk, kind, origin)), /^glad /);
      assert.equal(replay.calls.length, 1);
    });
  return Promise.all([block(esm, "sse"), block(cjs, "mcp")]);
});

test("captures that cannot be told apart", async () => {
  const both = [await serve("blocks/one", { capture }), await serve("blocks/two", { capture })];
  await assert.rejects(hello(esm, transportOf(esm, "mcp", origin)), /side by side/);
  for (const each of both) await assert.rejects(each.close(), /side by side/);
});

test("bad options", async () => {
  await assert.rejects(serve("one.jsonl", { capture }), /capture needs a folder/);
  await assert.rejects(serve("blocks", { capture, server: "x" }), /names its servers itself/);
  await assert.rejects(serve("blocks", { capture: "yes" }), /capture/);
});
