// The `mcpReplay` fixture for vitest.

import { test as base } from "vitest";
import { open, Replay } from "./index.cjs";
import { pathOf } from "./running_test.cjs";
import { afterVitestTest } from "./verdict.cjs";

const fixtures = {
  async mcpReplay({ task }, use) {
    const replays = [];
    const names = new Set();
    const opening = new Set();
    afterVitestTest(task, (passed) => Replay.closeAll(replays, passed));
    await use(async ({ name, cassette, ...options } = {}) => {
      if (!cassette && names.has(name?.toLowerCase()))
        throw new Error("mcp-replay: give each further replay of a test a `name` of its own");
      if (!cassette) names.add(name?.toLowerCase());
      const own = [nameOf(task), name ?? []].flat().join("--");
      const test = { file: task.file.filepath, name: own, hasTwin: hasTwin(task) };
      const opened = open({ cassette, test }, options).then((replay) => {
        replays.push(replay);
        return replay;
      });
      opening.add(opened);
      return opened.finally(() => opening.delete(opened));
    });
    const isAwaited = opening.size === 0;
    await Promise.allSettled(opening);
    await Replay.stopAll(replays);
    if (!isAwaited) throw new Error("mcp-replay: the test ended without awaiting mcpReplay()");
  },
};

export const test = base.extend(fixtures);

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
