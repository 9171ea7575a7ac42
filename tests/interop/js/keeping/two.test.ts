import { test } from "mcp-replay/vitest";
import { server, use } from "../client.cjs";

test("shared", async ({ mcpReplay }) => {
  await use(1, (await mcpReplay({ cassette: "keeping/shared.jsonl", server })).url, ["status"]);
});
