// A worker thread that talks to the Python program, so that the test's thread can wait for an
// answer without being async.

const { spawn } = require("node:child_process");
const { parentPort, workerData } = require("node:worker_threads");

const { program, env, port, signal } = workerData;
const open = new Map(); // Whether each request is waited for, by its id.
const child = spawn(program, ["host"], { env, stdio: ["pipe", "pipe", "inherit"] });
let failure;

function deliver(id, line) {
  const isAwaited = open.get(id);
  open.delete(id);
  if (!isAwaited) return parentPort.postMessage(line);
  port.postMessage(line);
  Atomics.store(signal, 0, 1);
  Atomics.notify(signal, 0);
}

function fail(reason) {
  failure ??= reason;
  for (const id of [...open.keys()])
    deliver(id, JSON.stringify({ id, error: failure, kind: "ended" }));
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
// Split by hand, since readline also splits at U+2028.
let rest = "";
child.stdout.setEncoding("utf8").on("data", (text) => {
  const lines = text.split("\n");
  lines[0] = rest + lines[0];
  rest = lines.pop();
  try {
    for (const line of lines) deliver(JSON.parse(line).id, line);
  } catch (error) {
    fail(`'${program} host' printed something that is not its own: ${error.message}`);
  }
});

parentPort.on("message", ({ id, line, isAwaited }) => {
  if (id) open.set(id, isAwaited);
  if (failure) fail();
  else child.stdin.write(`${line}\n`);
});
