// `serve`, and the object that it gives. index.d.cts describes both.

const { AssertionError } = require("node:assert");
const { fileURLToPath } = require("node:url");
const { McpReplayError, program, ToolError } = require("./program.cjs");

const PROTOCOL = 1;

/** What can be asked of all the servers of a replay, and of each one. */
class Servers {
  #use;
  #program;

  constructor(use, own) {
    this.#use = use;
    this.#program = own;
  }

  get url() {
    return this.#use("url");
  }

  get command() {
    return this.#use("command");
  }

  get calls() {
    return this.#use("calls");
  }

  get misses() {
    return this.#use("misses");
  }

  answer(tool, answer, when = {}) {
    const isFunction = typeof answer === "function";
    const fields = typeof answer === "string" ? { text: answer } : isFunction ? {} : answer;
    const action = isFunction ? this.#program.reference(answer) : null;
    this.#use("answer", [tool, action], { ...fields, ...when });
  }

  assertCalled(tool, given = null, { times = null } = {}) {
    this.#use("assert_called", [tool, given, times]);
  }

  assertNotCalled(tool, given = null) {
    this.#use("assert_not_called", [tool, given]);
  }

  assertOrder(...tools) {
    this.#use("assert_order", tools);
  }

  assertAllPlayed() {
    this.#use("assert_all_played");
  }
}

class Replay extends Servers {
  #useOf;
  #program;
  #closing;

  constructor(own, replay, allowsMisses) {
    const useOf =
      (server) =>
      (name, given = [], keywords = {}) =>
        own.requestNow({ op: "use", replay, server, name, arguments: given, keywords });
    super(useOf(), own);
    this.#useOf = useOf;
    this.#program = own;
    this.#closing = { op: "close", replay, allowsMisses };
  }

  get config() {
    return this.#useOf()("config");
  }

  get mcpServers() {
    return this.#useOf()("mcp_servers");
  }

  server(name) {
    return new Servers(this.#useOf(name), this.#program);
  }

  assertFaultsFired() {
    this.#useOf()("assert_faults_fired");
  }

  async close({ passed = true } = {}) {
    const closing = this.#closing;
    if (!closing) return;
    this.#closing = undefined;
    const misses = await this.#program.request({ ...closing, passed });
    if (misses.length === 0 || closing.allowsMisses) return;
    const reports = [...new Set(misses)].map((each) => `miss: ${each}`);
    throw new AssertionError({ message: `mcp-replay: ${reports.join("\n")}` });
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

async function open(place, { allowMisses = false, ...options }) {
  const own = program();
  const sendable = (_, value) => (typeof value === "function" ? own.reference(value) : value);
  const replay = await own.request({
    op: "open",
    protocol: PROTOCOL,
    cwd: process.cwd(),
    env: { ...process.env },
    options: JSON.parse(JSON.stringify(options, sendable)),
    ...place,
  });
  return new Replay(own, replay, allowMisses);
}

function serve(cassette, options = {}) {
  return open({ cassette: cassette?.href ? fileURLToPath(cassette.href) : cassette }, options);
}

async function withReplay(cassette, options, body) {
  const replay = await serve(cassette, options);
  let value;
  try {
    value = await body(replay);
  } catch (error) {
    await replay.close({ passed: false }).catch(() => {}); // Its misses are in the log.
    throw error;
  }
  await replay.close();
  return value;
}

module.exports = { McpReplayError, open, serve, ToolError, withReplay };
