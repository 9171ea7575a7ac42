// The connection to `mcp-replay host`. One process serves all the tests of this thread.

const { join } = require("node:path");
const { MessageChannel, receiveMessageOnPort, Worker } = require("node:worker_threads");
const { parse, stringify } = require("./json.cjs");

class AssertionError extends Error {
  name = "AssertionError";
}

class McpReplayError extends Error {
  name = "McpReplayError";
}

class ToolError extends Error {
  name = "ToolError";
}

class Program {
  hasEnded = false;
  #worker;
  #port;
  #signal = new Int32Array(new SharedArrayBuffer(4));
  #pending = new Map();
  #functions = [];
  #lastId = 0;

  constructor(program) {
    const { port1, port2 } = new MessageChannel();
    const workerData = { program, env: { ...process.env }, port: port2, signal: this.#signal };
    const options = { workerData, transferList: [port2], execArgv: [] };
    this.#port = port1;
    this.#worker = new Worker(join(__dirname, "relay.cjs"), options);
    this.#worker.on("message", (line) => this.#receive(parse(line)));
    this.#worker.unref(); // The program ends by itself when this process does.
  }

  /** For what may need this thread meanwhile, such as a live server that runs in it. */
  async request(content) {
    const id = this.#post(content, false);
    this.#worker.ref();
    return this.#outcomeOf(await new Promise((resolve) => this.#pending.set(id, resolve)));
  }

  requestNow(content) {
    Atomics.store(this.#signal, 0, 0);
    this.#post(content, true);
    Atomics.wait(this.#signal, 0, 0);
    return this.#outcomeOf(parse(receiveMessageOnPort(this.#port).message));
  }

  /** What the program needs to call a function of the test. */
  reference(action) {
    return { function: this.#functions.push(action) };
  }

  #post(content, isAwaited) {
    const id = ++this.#lastId;
    this.#worker.postMessage({ id, line: stringify({ id, ...content }), isAwaited });
    return id;
  }

  async #receive(message) {
    if (message.id) {
      this.#pending.get(message.id)(message);
      this.#pending.delete(message.id);
      if (this.#pending.size === 0) this.#worker.unref();
      return;
    }
    const reply = (outcome) => stringify({ op: "return", call: message.call, ...outcome });
    let line;
    try {
      line = reply({ value: await this.#functions[message.function - 1](...message.arguments) });
    } catch (error) {
      const isMeant = error instanceof ToolError;
      line = reply({ error: isMeant ? error.message : String(error), kind: isMeant ? "tool" : "" });
    }
    this.#worker.postMessage({ line });
  }

  #outcomeOf({ value, error, kind }) {
    this.hasEnded ||= kind === "ended";
    if (kind === "assertion") throw new AssertionError(error);
    if (kind) throw new McpReplayError(`mcp-replay: ${error}`);
    return value;
  }
}

const programs = new Map();

function program() {
  const name = process.env.MCP_REPLAY_PROGRAM || "mcp-replay";
  if (programs.get(name)?.hasEnded ?? true) programs.set(name, new Program(name));
  return programs.get(name);
}

module.exports = { McpReplayError, program, ToolError };
