// The live server: over stdio as a program, and over HTTP in the thread of the test.
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { basename } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

export const TOKEN = "hunter2-correct-horse";
const note = (what) => appendFileSync(new URL("live.log", import.meta.url), `${what}\n`);

export function mcpServer(answer) {
  const server = new McpServer({ name: "live", version: "1" });
  server.registerTool("hello", {}, () => ({ content: [{ type: "text", text: answer }] }));
  return server;
}

/** It notes each connection and request, so that a replay can be seen to open none. */
export async function listen(onUse = note) {
  let stream;
  const http = createServer(async (request, response) => {
    onUse("request");
    const origin = `http://${request.headers.host}`;
    const json = (content) =>
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(content));
    if (request.url.includes("oauth-protected-resource"))
      return json({ resource: `${origin}/mcp`, authorization_servers: [origin] });
    if (request.url.includes("oauth-authorization-server"))
      return json({
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        response_types_supported: ["code"],
      });
    if (request.url === "/token") return json({ access_token: TOKEN, token_type: "bearer" });
    if (request.url === "/moved") return response.writeHead(307, { location: "/mcp" }).end();
    if (request.headers.authorization !== `Bearer ${TOKEN}`)
      return response.writeHead(401, { "www-authenticate": "Bearer" }).end();
    if (request.url.startsWith("/post")) return stream.handlePostMessage(request, response);
    const server = mcpServer(`${process.env.MOOD ?? "glad"} ${TOKEN}`);
    if (request.url === "/sse") {
      stream = new SSEServerTransport("/post", response);
      return server.connect(stream);
    }
    const transport = new StreamableHTTPServerTransport({});
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  http.on("connection", (socket) => {
    socket.unref();
    onUse("connection");
  });
  await once(http.listen(0, "127.0.0.1").unref(), "listening");
  return { origin: `http://127.0.0.1:${http.address().port}`, close: () => http.close() };
}

if (process.argv[2] === "stdio") {
  note("start");
  const { API_TOKEN, NOT_GIVEN } = process.env;
  const facts = [API_TOKEN === TOKEN, NOT_GIVEN === undefined, basename(process.cwd()), API_TOKEN];
  await mcpServer(facts.join(" ")).connect(new StdioServerTransport());
}
