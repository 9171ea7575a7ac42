// The `mcpReplay` fixture for vitest.

import { test as base } from "vitest";
import { open } from "./index.cjs";

const fixtures = {
  async mcpReplay({ task }, use) {
    const replays = [];
    const checked = []; // A miss in one of these also keeps the others from being recorded.
    const names = new Set();
    const opening = new Set();
    await use(async ({ name, cassette, ...options } = {}) => {
      if (!cassette && names.has(name))
        throw new Error("mcp-replay: give each further replay of a test a `name` of its own");
      if (!cassette) names.add(name);
      const test = { file: task.file.filepath, name: [nameOf(task), name ?? []].flat().join("--") };
      const opened = open({ cassette, test }, options).then((replay) => {
        replays.push(replay);
        if (!options.allowMisses) checked.push(replay);
        return replay;
      });
      opening.add(opened);
      return opened.finally(() => opening.delete(opened));
    });
    const isAwaited = opening.size === 0;
    await Promise.allSettled(opening);
    await Promise.allSettled(replays.map((each) => each._stop()));
    const hasMisses = checked.some((each) => each.misses.length > 0);
    const passed = task.result?.state === "pass" && !hasMisses && isAwaited;
    const outcomes = await Promise.allSettled(replays.map((each) => each.close({ passed })));
    for (const { reason } of outcomes) if (reason) throw reason;
    if (!isAwaited) throw new Error("mcp-replay: the test ended without awaiting mcpReplay()");
  },
};

export const test = base.extend(fixtures);

/** With its suites, and with a number if an earlier test of the file has the same name. */
function nameOf(task) {
  const pathOf = (each) => (each.suite ? `${pathOf(each.suite)}-` : "") + each.name;
  const testsIn = (each) => each.tasks?.flatMap(testsIn) ?? [each];
  const tests = testsIn(task.file);
  const place = tests
    .filter((each) => pathOf(each) === pathOf(task))
    .findIndex((each) => each.id === task.id);
  let name = pathOf(task) + (place > 0 ? `-${place + 1}` : "");
  while (place > 0 && tests.some((each) => pathOf(each) === name)) name += "-again";
  return name;
}
