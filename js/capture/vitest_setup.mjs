// An entry for vitest's `setupFiles`, which captures the connections of every test.

import * as vitest from "vitest";
import { captureTest } from "../index.cjs";
import { describe, stateOf } from "../vitest_task.cjs";
import { requireTests, vitestTest } from "./current.cjs";
import { install } from "./sdk.cjs";

await install();
vitest.afterAll(requireTests());

// It tells concurrent tests apart. vitest has it from 4.1 on.
vitest.aroundEach?.((runTest, { task }) => vitestTest.run(task.id, runTest));

vitest.beforeEach(({ task }) => {
  const state = stateOf(task);
  state.captured = captureTest(describe(task), { test: task.id, isConcurrent: task.concurrent });
  state.replays.push(state.captured);
});
