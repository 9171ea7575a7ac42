// For `node --import`, which captures the connections of every test of node:test.

import { afterEach, beforeEach } from "node:test";
import { isMainThread } from "node:worker_threads";
import { captureTest, Replay } from "../index.cjs";
import { atExit } from "../verdict.cjs";
import { requireTests } from "./current.cjs";
import { install } from "./sdk.cjs";

const running = new Map(); // The replay of each test, and whether a subtest has failed.
const names = new Set();

/** With its suites, and with a number if an earlier test of the file has the same name. */
function describe(test) {
  const file = test.filePath ?? process.argv[1];
  const path = test.fullName.replaceAll(" > ", "-");
  let name = path;
  for (let number = 2; names.has(`${file}/${name}`); number++) name = `${path}-${number}`;
  const own = `${file}/${name}`;
  const hasTwin = [...names].some((each) => each.toLowerCase() === own.toLowerCase());
  names.add(own);
  return { file, name, hasTwin };
}

function begin(test) {
  const replay = captureTest(describe(test), { test: test.fullName });
  running.set(test, { replay, hasFailedPart: false });
  // The signal fires at any end of a test, also where a failed hook has kept ours from running.
  test.signal.addEventListener("abort", () => {
    running.delete(test);
    for (const [outer, state] of running)
      state.hasFailedPart ||= !test.passed && test.fullName.startsWith(`${outer.fullName} > `);
    Replay.closeAll([replay], false).catch(() => {});
  });
}

/** After the test's own `after` hooks, which may use a connection or fail. */
function end(test) {
  const state = running.get(test);
  if (state) test.after(() => Replay.closeAll([state.replay], test.passed && !state.hasFailedPart));
}

// A server that a test forks inherits the `--import`, and so does a worker.
const isRunner = process.execArgv.includes("--test") && !process.env.NODE_TEST_CONTEXT;
if (isMainThread && !process.env.MCP_REPLAY_IN_CAPTURED_TEST) {
  if (!isRunner) process.env.MCP_REPLAY_IN_CAPTURED_TEST = "1";
  await install();
  atExit(requireTests());
  beforeEach(begin);
  afterEach(end);
}
