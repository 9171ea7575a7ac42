// Has a stdio transport start our launcher in the place of its server.

const { constants } = require("node:os");
const { resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const { cannotHook, Connection, wrap } = require("./connection.cjs");

const connections = new WeakMap();
const starts = new WeakMap();

function hookStdio(prototype, sdk) {
  wrap(prototype, "start", (transport, start) => {
    const connection = new Connection();
    connection.begin();
    connections.set(transport, connection);
    if (!connection.capture) return start();
    const starting = startCaptured(transport, start, connection.capture, sdk);
    starts.set(transport, starting);
    const forget = () => starts.delete(transport);
    starting.then(forget, forget);
    return starting;
  });
  // The SDK has its process as soon as `start` is called, so these may rely on it.
  wrap(prototype, "close", async (transport, close) => {
    if (starts.has(transport)) await starts.get(transport).catch(() => {});
    return close();
  });
  wrap(prototype, "send", async (transport, send, message) => {
    if (starts.has(transport)) await starts.get(transport);
    if (!connections.has(transport)) connections.set(transport, new Connection());
    connections.get(transport).refuseIfShared(transport._serverParams?.command ?? "", message);
    return send();
  });
}

async function startCaptured(transport, start, capture, sdk) {
  const own = transport._serverParams;
  if (!own || !sdk.getDefaultEnvironment)
    throw cannotHook(capture, "its stdio transport has another form");
  if (transport._process || !own.command) return start(); // The SDK has an error for each.
  const variables = Object.entries({ ...sdk.getDefaultEnvironment(), ...own.env })
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name, String(value)])
    .sort();
  const server = {
    transport: "stdio",
    command: [own.command, ...(own.args ?? [])].map(String),
    environment: Object.fromEntries(variables),
    folder: own.cwd?.href ? fileURLToPath(own.cwd) : resolve(own.cwd ?? ""),
  };
  const { place, unreachable } = await capture.connect(server, variables);
  if (unreachable !== undefined) failAsSpawn(transport, own, unreachable);
  if (place === null) return start();
  transport._serverParams = { ...own, command: place, args: [], cwd: undefined, env: undefined };
  try {
    return start();
  } finally {
    transport._serverParams = own; // A client of 2.x copies them, to probe the server.
  }
}

/** With the error and the events that Node and the SDK would give. */
function failAsSpawn(transport, { command, args = [] }, reason) {
  const code = reason.includes("is not executable") ? "EACCES" : "ENOENT";
  const syscall = `spawn ${command}`;
  const error = Object.assign(new Error(`${syscall} ${code}`), {
    errno: -constants.errno[code],
    code,
    syscall,
    path: command,
    spawnargs: args,
  });
  transport.onerror?.(error);
  setImmediate(() => transport.onclose?.());
  throw error;
}

module.exports = { hookStdio };
