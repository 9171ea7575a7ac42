// The `mcpReplay` fixture for vitest.

import { test as base } from "vitest";
import { open } from "./index.cjs";

const fixtures = {
  async mcpReplay({ task }, use) {
    const replays = [];
    const checked = []; // A miss in one of these also keeps the others from being recorded.
    const names = new Set();
    await use(async ({ name, cassette, ...options } = {}) => {
      if (!cassette && names.has(name))
        throw new Error("mcp-replay: give each further replay of a test a `name` of its own");
      if (!cassette) names.add(name);
      const test = { file: task.file.filepath, name: [nameOf(task), name ?? []].flat().join("--") };
      const replay = await open(cassette ? { cassette } : { test }, options);
      replays.push(replay);
      if (!options.allowMisses) checked.push(replay);
      return replay;
    });
    const hasMisses = checked.some((each) => each.misses.length > 0);
    const passed = task.result?.state === "pass" && !hasMisses;
    const outcomes = await Promise.allSettled(replays.map((each) => each.close({ passed })));
    for (const { reason } of outcomes) if (reason) throw reason;
  },
};

export const test = base.extend(fixtures);

/** With its suites, and with a number if an earlier test of the file has the same name. */
function nameOf(task) {
  const pathOf = (each) => (each.suite ? `${pathOf(each.suite)}-` : "") + each.name;
  const testsIn = (each) => each.tasks?.flatMap(testsIn) ?? [each];
  const same = testsIn(task.file).filter((each) => pathOf(each) === pathOf(task));
  const place = same.findIndex((each) => each.id === task.id);
  return pathOf(task) + (place > 0 ? `-${place + 1}` : "");
}
