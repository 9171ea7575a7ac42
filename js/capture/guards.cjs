// Stops the connections of an SDK that we have not hooked, such as one inside a bundle.

const { ChildProcess } = require("node:child_process");
const { isOwn } = require("./capture.cjs");
const { cannotHook, inTransport } = require("./connection.cjs");
const { current, LET_THROUGH } = require("./current.cjs");
const { watchForBypasses, withDetour } = require("./detour.cjs");

// In a stack: the name of a class, or for a subclass the SDK's file.
const STDIO = /StdioClientTransport\w*\.start |@modelcontextprotocol.(sdk|client).dist\S*stdio\./;
const HTTP =
  /(HTTP|SSE)ClientTransport\w*\.(send|_send|_startOrAuth\w*) |@modelcontextprotocol.sdk.dist\S*client.(sse|streamableHttp)\./;

function stack() {
  const { stackTraceLimit, prepareStackTrace } = Error;
  Object.assign(Error, { stackTraceLimit: 20, prepareStackTrace: (_, sites) => sites.join("\n") });
  try {
    return String(new Error().stack);
  } finally {
    Object.assign(Error, { stackTraceLimit, prepareStackTrace });
  }
}

function refuseIfFrom(transport, place) {
  const capture = !inTransport.getStore() && current();
  if (capture && transport.test(stack()) && !isOwn(place))
    throw cannotHook(capture, "it is bundled, inlined by the test runner or in an unknown place");
}

function refuseWebSocket() {
  const capture = current();
  if (capture) throw capture.refuse(`a WebSocket connection cannot be captured. ${LET_THROUGH}`);
}

function installGuards() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    refuseIfFrom(STDIO, options.file);
    return spawn.call(this, options);
  };
  globalThis.fetch &&= new Proxy(globalThis.fetch, {
    async apply(usual, self, [url, ...rest]) {
      refuseIfFrom(HTTP, String(url?.url ?? url));
      const init = withDetour(url, rest[0]);
      return usual.apply(self, init === rest[0] ? [url, ...rest] : [url, init]);
    },
  });
  globalThis.WebSocket &&= new Proxy(globalThis.WebSocket, {
    construct(usual, given, target) {
      if (given[1] === "mcp") refuseWebSocket();
      return Reflect.construct(usual, given, target);
    },
  });
  watchForBypasses();
}

module.exports = { installGuards, refuseWebSocket };
