// The `mcpReplay` fixture for vitest.

import { test as base } from "vitest";
import { open, Replay } from "./index.cjs";
import { describe, stateOf } from "./vitest_task.cjs";

const fixtures = {
  async mcpReplay({ task }, use) {
    const state = stateOf(task);
    const replays = [];
    const names = new Set();
    const opening = new Set();
    await use(async ({ name, cassette, ...options } = {}) => {
      if (options.capture && state.captured) {
        if (!name && !cassette && Object.keys(options).length === 1) return state.captured;
        await Replay.giveUp(state.captured);
      }
      if (!cassette && names.has(name?.toLowerCase()))
        throw new Error("mcp-replay: give each further replay of a test a `name` of its own");
      if (!cassette) names.add(name?.toLowerCase());
      const place = { cassette, test: describe(task, name) };
      const opened = open(place, options, task).then((replay) => {
        state.replays.push(replay);
        if (options.capture) state.captured = replay;
        else replays.push(replay); // A capture goes on, since other fixtures may still need it.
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
