import type { TestAPI } from "vitest";
import type { Options, Replay } from "./index.cjs";

export interface Fixtures {
  /** Serves the test's own cassette until the test ends. A further one needs a `name`. */
  mcpReplay(options?: Options & { name?: string; cassette?: string }): Promise<Replay>;
}

/** vitest's `test`, with the fixture. Add your own with `test.extend`. */
export const test: TestAPI<Fixtures>;
