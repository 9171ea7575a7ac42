// Learns from the test runner which test is running, so that tests can share a cassette.

const pathOf = (each) => (each.suite ? `${pathOf(each.suite)}-` : "") + each.name;

/** Its file, and its name if the runner tells that. Undefined outside a runner. */
function runningTest() {
  const vitest = globalThis.__vitest_worker__;
  if (vitest) {
    const task = vitest.current;
    const isKnown = task && task !== task.file && !task.concurrent; // A test, or a hook's suite.
    return { file: vitest.filepath, name: isKnown ? pathOf(task) : null };
  }
  if (process.env.JEST_WORKER_ID) {
    const state = globalThis[Symbol.for("$$jest-matchers-object")]?.state;
    const name = state?.currentConcurrentTestName?.() ?? state?.currentTestName ?? null;
    return state?.testPath && { file: state.testPath, name };
  }
  const context = require("node:test").getTestContext?.();
  if (!context && !process.env.NODE_TEST_CONTEXT) return undefined;
  return { file: context?.filePath ?? process.argv[1], name: context?.fullName ?? null };
}

module.exports = { pathOf, runningTest };
