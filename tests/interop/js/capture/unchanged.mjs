// A suite that knows nothing of mcp-replay, for either runner. Each of its tests passes.
import assert from "node:assert/strict";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/webStandardStreamableHttp.js";
import { headers, hello, load, transportOf } from "./clients.mjs";
import { listen, mcpServer } from "./live.mjs";

const { describe, test } = await import(process.env.VITEST ? "vitest" : "node:test");
const { origin } = await listen();
const closed = await listen();
closed.close();

for (const major of [1, 2])
  describe(`sdk${major}`, () => {
    // Between them, the two runners cover each SDK in each module system.
    const system = (major === 1) === Boolean(process.env.VITEST) ? "esm" : "cjs";

    test("stdio", async () => {
      const sdk = await load(major, system);
      const probing = major === 2 ? { versionNegotiation: { mode: "auto" } } : undefined;
      assert.match(await hello(sdk, transportOf(sdk, "stdio"), probing), /^true true capture /);
    });

    test("http", async () => {
      const sdk = await load(major, system);
      for (const kind of ["mcp", "sse"])
        assert.match(await hello(sdk, transportOf(sdk, kind, origin)), /^glad /);
    });

    test("sign-in", async () => {
      const sdk = await load(major, system);
      const secret = { clientId: "test", clientSecret: "s3cret-s3cret", expectedIssuer: origin };
      const authProvider = new sdk.ClientCredentialsProvider(secret);
      assert.match(await hello(sdk, transportOf(sdk, "mcp", origin, { authProvider })), /^glad /);
    });

    test("unreachable", async () => {
      const sdk = await load(major, system);
      const missing = new sdk.StdioClientTransport({ command: "no-such-server" });
      await assert.rejects(hello(sdk, missing), { message: "spawn no-such-server ENOENT" });
      await assert.rejects(
        hello(sdk, transportOf(sdk, "mcp", closed.origin)),
        (error) => error.message === "fetch failed" && error.cause.code === "ECONNREFUSED",
      );
      await assert.rejects(hello(sdk, transportOf(sdk, "sse", closed.origin)), /ECONNREFUSED/);
    });

    test("in memory", async () => {
      const sdk = await load(major, system);
      const [near, far] = InMemoryTransport.createLinkedPair();
      await mcpServer("pair").connect(far);
      assert.equal(await hello(sdk, near), "pair");
      const fetch = async (url, init) => {
        const transport = new WebStandardStreamableHTTPServerTransport({});
        await mcpServer("handler").connect(transport);
        return transport.handleRequest(new Request(url, init));
      };
      assert.equal(await hello(sdk, transportOf(sdk, "mcp", closed.origin, { fetch })), "handler");
    });
  });

test("own fetch", async () => {
  const sdk = await load(1);
  const own = (url, { method, body, signal, headers: given }) =>
    fetch(url, { method, body, signal, headers: { ...Object.fromEntries(given), ...headers } });
  assert.match(await hello(sdk, transportOf(sdk, "moved", origin, { fetch: own })), /^glad /);
});
