// `serve`, and the object that it gives. index.d.cts describes both.

const { fileURLToPath } = require("node:url");
const { placeOfNonJson } = require("./json.cjs");
const { AssertionError, McpReplayError, program, ToolError } = require("./program.cjs");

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
    const action = isFunction ? this.#program.reference(raising(answer)) : null;
    const place = new Error().stack.split("\n")[2]?.match(/([^/\\(]+:\d+):\d+\)?$/)?.[1];
    checked(when.arguments ?? null);
    this.#use("_answer", [place ?? "the test", tool, action], { ...fields, ...when });
  }

  assertCalled(tool, given = null, options = {}) {
    const { times, ...unknown } = typeof options === "number" ? { times: options } : options;
    for (const name of Object.keys(unknown))
      throw new McpReplayError(`mcp-replay: assertCalled takes 'times', and not '${name}'`);
    this.#use("assert_called", [tool, checked(given), times]);
  }

  assertNotCalled(tool, given = null) {
    this.#use("assert_not_called", [tool, checked(given)]);
  }

  assertOrder(...tools) {
    this.#use("assert_order", tools);
  }

  assertAllPlayed() {
    this.#use("assert_all_played");
  }
}

/** `{ toolError }` means the same from a function as without one. */
function raising(answer) {
  return async (given) => {
    const value = await answer(given);
    if (String(Object.keys(value ?? {})) === "toolError") throw new ToolError(value.toolError);
    return value;
  };
}

/** JSON would turn a matcher into `{}`, and an assertion would then pass for the wrong reason. */
function checked(given) {
  const isObject = typeof given === "object" && !Array.isArray(given);
  const place = isObject ? placeOfNonJson(given, "arguments") : "arguments";
  if (!place) return given;
  throw new McpReplayError(
    `mcp-replay: ${place}: the arguments must be an object of plain JSON values. ` +
      "To use a matcher or a function, check replay.calls yourself",
  );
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
    this.#useOf(name)("misses"); // It throws if there is no such server.
    return new Servers(this.#useOf(name), this.#program);
  }

  assertFaultsFired() {
    this.#useOf()("assert_faults_fired");
  }

  /** For the fixture, which must know all misses before any recording is kept. */
  async _stop() {
    if (this.#closing) await this.#program.request({ ...this.#closing, op: "stop" });
  }

  async close({ passed = true } = {}) {
    const closing = this.#closing;
    if (!closing) return;
    this.#closing = undefined;
    const misses = await this.#program.request({ ...closing, passed });
    if (misses.length === 0 || closing.allowsMisses) return;
    const reports = [...new Set(misses)].map((each) => `miss: ${each}`);
    throw new AssertionError(`mcp-replay: ${reports.join("\n")}`);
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
