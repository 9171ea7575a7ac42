// With the setup line of node:test. If the mood is sad, each test fails in its own way.
import assert from "node:assert/strict";
import { afterEach, describe, test } from "node:test";
import { hello, load, transportOf } from "./clients.mjs";
import { listen } from "./live.mjs";

const { origin } = await listen();
const sdk = await load(2);
const use = () => hello(sdk, transportOf(sdk, "mcp", origin));
const check = () => assert.notEqual(process.env.MOOD, "sad");

test("body", () => use().then(check));

test("after", async (t) => {
  t.after(check);
  await use();
});

describe("hook", () => {
  afterEach(check);
  test("afterEach", use);
});

test("parent", async (t) => {
  await use();
  await t.test("child", () => use().then(check));
});

test("passes", () => process.env.IS_IDLE || use());
