// `serve`, and the object that it gives. index.d.cts describes both.

// Before the other files load, since an older Node fails in them with no useful message.
if (Number.parseInt(process.versions.node, 10) < 22)
  throw new Error(`mcp-replay needs Node 22 or later, and this is Node ${process.versions.node}`);

const { fileURLToPath } = require("node:url");
const { placeOfNonJson } = require("./json.cjs");
const { McpReplayError, program, ToolError } = require("./program.cjs");
const { runningTest } = require("./running_test.cjs");
const { verdictOfRunningTest } = require("./verdict.cjs");

const PROTOCOL = 2;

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
  #number;
  #onVerdict = verdictOfRunningTest();
  #isClosed = false;

  constructor(own, replay) {
    const useOf =
      (server) =>
      (name, given = [], keywords = {}) =>
        own.requestNow({ op: "use", replay, server, name, arguments: given, keywords });
    super(useOf(), own);
    this.#useOf = useOf;
    this.#program = own;
    this.#number = replay;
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

  close({ passed } = {}) {
    // Where no runner tells the verdict, a call that names none stands for a pass.
    return this.#close(passed ?? (this.#onVerdict ? undefined : true));
  }

  [Symbol.asyncDispose]() {
    return this.#close(undefined);
  }

  /** Without `passed`, the test may be failing, so a cassette is replaced only on its verdict. */
  async #close(passed) {
    if (this.#isClosed) return;
    if (passed !== undefined || !(await Replay.stopAll([this])))
      return Replay.closeAll([this], passed ?? true);
    if (!this.#onVerdict) {
      await Replay.closeAll([this], false);
      throw new McpReplayError(
        "mcp-replay: the cassette was not replaced, since `await using` cannot see here whether " +
          "the test passes. Use withReplay, or end the block with replay.close({ passed: true })",
      );
    }
    this.#isClosed = true;
    this.#onVerdict((verdict) =>
      this.#program.requestNow({ op: "close", replays: [this.#number], passed: verdict }),
    );
  }

  /** Resolves to whether a recording would replace an older one. */
  static async stopAll(all) {
    const open = all.filter((each) => !each.#isClosed);
    return open[0]?.#program.request({ op: "stop", replays: open.map((each) => each.#number) });
  }

  /** The recordings of one test are kept or set aside together. */
  static async closeAll(all, passed) {
    const open = all.filter((each) => !each.#isClosed);
    for (const each of open) each.#isClosed = true;
    const replays = open.map((each) => each.#number);
    await open[0]?.#program.request({ op: "close", replays, passed });
  }
}

async function open(place, options) {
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
  return new Replay(own, replay);
}

function serve(cassette, options = {}) {
  const path = cassette?.href ? fileURLToPath(cassette.href) : cassette;
  const mayRecord = path && (options.server || options.servers || options.config);
  return open({ cassette: path, recorder: mayRecord ? runningTest() : undefined }, options);
}

async function withReplay(cassette, options, body) {
  if (typeof body !== "function")
    throw new McpReplayError("mcp-replay: write withReplay(cassette, options, body)");
  const replay = await serve(cassette, options);
  let value;
  try {
    value = await body(replay);
  } catch (error) {
    await replay.close({ passed: false }).catch(() => {}); // Its misses are in the log.
    throw error;
  }
  await replay.close({ passed: true });
  return value;
}

module.exports = { McpReplayError, open, Replay, serve, ToolError, withReplay };
