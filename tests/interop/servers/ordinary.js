// A small server, written as the TypeScript SDK's own examples are, on whichever release is beside it.
//
//   node ordinary.mjs stdio
//   node ordinary.mjs http PORT [--stateless] [--shared] [--json]
//   node ordinary.mjs sse PORT
//
// --shared connects one server object to every transport. --json answers with JSON, not a stream.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { z } from "zod";

const flag = { type: "boolean" };
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { stateless: flag, shared: flag, json: flag },
});
const [transportName, port] = positionals;

const isVersion2 = existsSync(new URL("node_modules/@modelcontextprotocol/server", import.meta.url));
const fromVersion1 = (name) => import(`@modelcontextprotocol/sdk/${name}.js`);
const sdk = isVersion2
  ? await import("@modelcontextprotocol/server")
  : { ...(await fromVersion1("server/mcp")), ...(await fromVersion1("types")) };

const answer = (text) => ({ content: [{ type: "text", text }] });

function addTool(server, name, description, shape, handler) {
  const annotations = { readOnlyHint: true };
  if (isVersion2) {
    server.registerTool(name, { description, inputSchema: z.object(shape), annotations }, handler);
  } else if (server.registerTool) {
    server.registerTool(name, { description, inputSchema: shape, annotations }, handler);
  } else {
    server.tool(name, description, shape, handler); // The early releases have no annotations.
  }
}

async function slow({ seconds }, context) {
  const { signal, _meta } = context.mcpReq ?? context;
  const notify = context.mcpReq?.notify ?? context.sendNotification;
  const progressToken = _meta?.progressToken;
  const total = Math.ceil(seconds * 10);
  for (let progress = 1; progress <= total; progress++) {
    await sleep(100, undefined, { signal });
    if (progressToken !== undefined) {
      await notify({ method: "notifications/progress", params: { progressToken, progress, total } });
    }
  }
  return answer(`Waited for ${seconds} s.`);
}

async function greet(server, { greeting }, context) {
  const question = {
    message: "What is your name?",
    requestedSchema: { type: "object", properties: { name: { type: "string" } } },
  };
  let reply;
  if (isVersion2) {
    reply = context.mcpReq.inputResponses?.name;
    if (!reply) {
      return sdk.inputRequired({ inputRequests: { name: sdk.inputRequired.elicit(question) } });
    }
  } else {
    reply = await server.server.elicitInput(question, { relatedRequestId: context.requestId });
  }
  return answer(`${greeting}, ${reply.content?.name ?? "stranger"}.`);
}

function buildServer() {
  const server = new sdk.McpServer({ name: "ordinary", version: "1.0.0" });
  const words = { text: z.string(), repeat: z.number().int().min(1).max(100000).optional() };
  addTool(server, "echo", "Repeats a text.", words, ({ text, repeat }) =>
    answer(text.repeat(repeat ?? 1)),
  );
  addTool(server, "slow", "Waits, and reports progress.", { seconds: z.number().min(0) }, slow);
  const box = z.object({ width: z.number(), height: z.number() });
  addTool(server, "area", "Measures a box.", { box }, ({ box }) =>
    answer(String(box.width * box.height)),
  );
  if (server.server.elicitInput) {
    addTool(server, "greet", "Asks for a name.", { greeting: z.string() }, (args, context) =>
      greet(server, args, context),
    );
  }
  return server;
}

const sharedServer = options.shared ? buildServer() : undefined;
const serverForClient = () => sharedServer ?? buildServer();

function refuse(response, status, code, message) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code, message } }));
}

async function httpTransport(settings) {
  const Transport = isVersion2
    ? (await import("@modelcontextprotocol/node")).NodeStreamableHTTPServerTransport
    : (await fromVersion1("server/streamableHttp")).StreamableHTTPServerTransport;
  return new Transport({ enableJsonResponse: options.json, ...settings });
}

const sessions = new Map();

async function withSessions(request, response, body) {
  const sessionId = request.headers["mcp-session-id"];
  if (sessions.has(sessionId)) {
    return sessions.get(sessionId).handleRequest(request, response, body);
  }
  if (sessionId) return refuse(response, 404, -32001, "Session not found");
  if (!sdk.isInitializeRequest(body)) return refuse(response, 400, -32000, "No session id");
  const transport = await httpTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  transport.onclose = () => sessions.delete(transport.sessionId);
  await serverForClient().connect(transport);
  await transport.handleRequest(request, response, body);
}

async function withoutSessions(request, response, body) {
  if (request.method !== "POST") return refuse(response, 405, -32000, "Method not allowed");
  const transport = await httpTransport({ sessionIdGenerator: undefined });
  response.on("close", () => transport.close());
  await serverForClient().connect(transport);
  await transport.handleRequest(request, response, body);
}

async function overSse(request, response, body) {
  if (request.method === "GET") {
    const { SSEServerTransport } = await fromVersion1("server/sse");
    const transport = new SSEServerTransport("/messages", response);
    sessions.set(transport.sessionId, transport);
    response.on("close", () => sessions.delete(transport.sessionId));
    return serverForClient().connect(transport);
  }
  const query = new URLSearchParams(request.url.split("?")[1]);
  const transport = sessions.get(query.get("sessionId"));
  if (!transport) return refuse(response, 404, -32001, "Session not found");
  await transport.handlePostMessage(request, response, body);
}

// Does what Express and its JSON parser do in the SDK's examples.
function withParsedBody(route) {
  return async (request, response) => {
    let body;
    try {
      if (request.method === "POST") body = await json(request);
    } catch {
      return refuse(response, 400, -32700, "Parse error");
    }
    try {
      await route(request, response, body);
    } catch (error) {
      console.error("Error handling MCP request:", error);
      if (!response.headersSent) refuse(response, 500, -32603, "Internal server error");
    }
  };
}

async function httpHandler() {
  if (transportName === "sse") return withParsedBody(overSse);
  if (!options.stateless) return withParsedBody(withSessions);
  if (!isVersion2) return withParsedBody(withoutSessions);
  // This one serves both eras.
  const { toNodeHandler } = await import("@modelcontextprotocol/node");
  const responseMode = options.json ? "json" : undefined;
  return toNodeHandler(sdk.createMcpHandler(serverForClient, { responseMode }));
}

if (transportName !== "stdio") {
  createServer(await httpHandler()).listen(Number(port), "127.0.0.1");
} else if (isVersion2) {
  const { serveStdio } = await import("@modelcontextprotocol/server/stdio");
  serveStdio(buildServer);
} else {
  const { StdioServerTransport } = await fromVersion1("server/stdio");
  await buildServer().connect(new StdioServerTransport());
}
