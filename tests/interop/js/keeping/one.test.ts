// Some of these fail once the server is sad.

import { serve } from "mcp-replay";
import { test } from "mcp-replay/vitest";
import { expect, onTestFinished } from "vitest";
import { server, use } from "../client.cjs";

const moodAt = async (url: string) => (await use(1, url, ["status"]))[0];

test("finished", async ({ mcpReplay }) => {
  const mood = await moodAt((await mcpReplay({ server })).url);
  onTestFinished(() => expect(mood).toContain("glad"));
});

test("using fails", async () => {
  await using replay = await serve("keeping/using-fails.jsonl", { server });
  expect(await moodAt(replay.url)).toContain("glad");
});

test("using passes", async () => {
  await using replay = await serve("keeping/using-passes.jsonl", { server });
  await moodAt(replay.url);
});

test("closed fails", async () => {
  const replay = await serve("keeping/closed-fails.jsonl", { server });
  try {
    expect(await moodAt(replay.url)).toContain("glad");
  } finally {
    await replay.close();
  }
});

test("retried", { retry: 1 }, async ({ mcpReplay, task }) => {
  await moodAt((await mcpReplay({ server })).url);
  expect(task.result?.retryCount).toBe(1);
});

test.for(["get_URL", "get_url", "aux"])("%s", async (_, { mcpReplay }) => {
  await moodAt((await mcpReplay({ server })).url);
});

test("shared", async ({ mcpReplay }) => {
  await moodAt((await mcpReplay({ cassette: "keeping/shared.jsonl", server })).url);
});
