// As oauth_server.py, with the TypeScript SDK's authorization server.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { InvalidGrantError, InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { mcpAuthRouter } from "@modelcontextprotocol/sdk/server/auth/router.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import express from "express";

const known = { client_secret: "s3cret-s3cret", redirect_uris: ["http://127.0.0.1/callback"] };
const clients = new Map(["basic", "post"].map((name) => [name, { client_id: name, ...known }]));
const [codes, tokens] = [new Map(), new Map()];

function issue(client, scopes) {
  const token = randomUUID();
  tokens.set(token, { token, clientId: client.client_id, scopes, expiresAt: Date.now() / 1000 + 3600 });
  return { access_token: token, refresh_token: `r-${token}`, token_type: "bearer", expires_in: 3600 };
}

const provider = {
  clientsStore: {
    getClient: (id) => clients.get(id),
    registerClient: (client) => clients.set(client.client_id, client).get(client.client_id),
  },
  async authorize(_, params, response) {
    const code = randomUUID();
    codes.set(code, params);
    response.redirect(`${params.redirectUri}?${new URLSearchParams({ code, state: params.state })}`);
  },
  challengeForAuthorizationCode: async (_, code) => codes.get(code).codeChallenge,
  exchangeAuthorizationCode: async (client, code) => issue(client, codes.get(code).scopes),
  async exchangeRefreshToken(client, refreshToken) {
    const old = tokens.get(refreshToken.slice(2));
    if (!tokens.delete(refreshToken.slice(2))) throw new InvalidGrantError("unknown");
    return issue(client, old.scopes);
  },
  async verifyAccessToken(token) {
    if (!tokens.has(token)) throw new InvalidTokenError("unknown");
    return tokens.get(token);
  },
  revokeToken: async (_, { token }) => tokens.delete(token.replace(/^r-/, "")),
};

const app = express();
const listener = app.listen(0, "127.0.0.1");
await once(listener, "listening");
const url = new URL(`http://127.0.0.1:${listener.address().port}/mcp`);
const scopesSupported = ["read", "write"];
app.use(mcpAuthRouter({ provider, issuerUrl: new URL(url.origin), resourceServerUrl: url, scopesSupported }));
app.all("/mcp", requireBearerAuth({ verifier: provider, requiredScopes: ["read"] }), async (request, response) => {
  const server = new McpServer({ name: "guarded", version: "1" });
  server.registerTool("hello", {}, () => ({ content: [{ type: "text", text: "hello" }] }));
  const transport = new StreamableHTTPServerTransport({});
  await server.connect(transport);
  await transport.handleRequest(request, response);
});
process.stdout.write(`${url}\n`);
