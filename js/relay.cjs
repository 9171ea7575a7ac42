// A worker thread that talks to the Python program, so that the test's thread can wait for an
// answer without being async.

const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");
const { parentPort, workerData } = require("node:worker_threads");

const { program, env, port, signal } = workerData;
const open = new Map(); // Whether each request is waited for, by its id.
const child = spawn(program, ["host"], { env, stdio: ["pipe", "pipe", "inherit"] });
let failure;

function deliver(message) {
  const isAwaited = open.get(message.id);
  open.delete(message.id);
  if (!isAwaited) return parentPort.postMessage(message);
  port.postMessage(message);
  Atomics.store(signal, 0, 1);
  Atomics.notify(signal, 0);
}

function fail(reason) {
  failure ??= reason;
  for (const id of [...open.keys()]) deliver({ id, error: failure, kind: "usage" });
}

child.on("error", (error) =>
  fail(
    `cannot start '${program}' (${error.code}). This package needs the Python program: in a clone ` +
      "of mcp-replay, run 'pipx install .' or 'pip install .', with Python 3.11 or later. " +
      "If it is not on PATH, set MCP_REPLAY_PROGRAM to its path",
  ),
);
child.on("close", (status) =>
  fail(`'${program} host' ended with status ${status}. If it is an older version, update it`),
);
child.stdin.on("error", () => {}); // Its end is reported above.
createInterface({ input: child.stdout }).on("line", (line) => deliver(JSON.parse(line)));

parentPort.on("message", ({ id, line, isAwaited }) => {
  if (id) open.set(id, isAwaited);
  if (failure) fail();
  else child.stdin.write(`${line}\n`);
});
