// The name and the replays of a vitest test, for the fixture and the setup file alike.

const { Replay } = require("./index.cjs");
const { pathOf } = require("./running_test.cjs");
const { afterVitestTest } = require("./verdict.cjs");

const running = new WeakMap();

/** Its `replays` are concluded together at its end. `captured` is the one that captures. */
function stateOf(task) {
  if (!running.has(task)) {
    const state = { replays: [], captured: null };
    running.set(task, state);
    afterVitestTest(task, (passed) => {
      running.delete(task); // A retry begins anew.
      return Replay.closeAll(state.replays, passed);
    });
  }
  return running.get(task);
}

/** What the program needs to name the test's cassette. `name` is that of a further replay. */
function describe(task, name) {
  const own = [nameOf(task), name ?? []].flat().join("--");
  return { file: task.file.filepath, name: own, hasTwin: hasTwin(task) };
}

const testsIn = (each) => each.tasks?.flatMap(testsIn) ?? [each];

/** Whether another test of the file has a name that differs only in case. */
function hasTwin(task) {
  const own = pathOf(task);
  const paths = testsIn(task.file).map(pathOf);
  return paths.some((each) => each !== own && each.toLowerCase() === own.toLowerCase());
}

/** With its suites, and with a number if an earlier test of the file has the same name. */
function nameOf(task) {
  const tests = testsIn(task.file);
  const place = tests
    .filter((each) => pathOf(each) === pathOf(task))
    .findIndex((each) => each.id === task.id);
  let name = pathOf(task) + (place > 0 ? `-${place + 1}` : "");
  while (place > 0 && tests.some((each) => pathOf(each) === name)) name += "-again";
  return name;
}

module.exports = { describe, stateOf };
