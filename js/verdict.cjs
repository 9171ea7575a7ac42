// Learns from the test runner whether a test has passed, which `await using` cannot see.

const { writeSync } = require("node:fs");

/** vitest runs these hooks last to first, so this one sees a failure in any other. */
function afterVitestTest(task, action) {
  task.onFinished ??= [];
  task.onFinished.unshift(() => action(task.result?.state === "pass"));
}

/** node:test, like any script, gives its verdict as the exit code. `action` cannot be async. */
function atExit(action) {
  process.setMaxListeners(process.getMaxListeners() + 1);
  process.on("exit", (code) => {
    try {
      action(!code && !process.exitCode);
    } catch (error) {
      writeSync(2, `${error.message}\n`);
      process.exitCode ||= 1;
    }
  });
}

/** A function that takes what is to be done with the verdict. Null if there will be none. */
function verdictOfRunningTest() {
  const vitest = globalThis.__vitest_worker__;
  if (!vitest) return process.env.JEST_WORKER_ID ? null : atExit;
  const task = vitest.current;
  if (task?.type !== "test" || task.concurrent) return null;
  return (action) => {
    if (vitest.current === task) return afterVitestTest(task, action);
    return action(task.result?.state === "pass"); // It is over, and a later hook closes the replay.
  };
}

module.exports = { afterVitestTest, atExit, verdictOfRunningTest };
