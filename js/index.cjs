// `serve`, and the object that it gives. index.d.cts describes both.

// Before the other files load, since an older Node fails in them with no useful message.
if (Number.parseInt(process.versions.node, 10) < 22)
  throw new Error(`mcp-replay needs Node 22 or later, and this is Node ${process.versions.node}`);

const { fileURLToPath } = require("node:url");
const { Capture, refusalOf } = require("./capture/capture.cjs");
const { begin, block, current, end, testOfThisCode } = require("./capture/current.cjs");
const { install } = require("./capture/sdk.cjs");
const { Handle } = require("./handle.cjs");
const { placeOfNonJson } = require("./json.cjs");
const { McpReplayError, ToolError } = require("./program.cjs");
const { runningTest } = require("./running_test.cjs");
const { verdictOfRunningTest } = require("./verdict.cjs");

/** What can be asked of all the servers of a replay, and of each one. */
class Servers {
  #use;
  #handle;

  constructor(use, handle) {
    this.#use = use;
    this.#handle = handle;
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
    const action = isFunction ? this.#handle.program.reference(raising(answer)) : null;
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
  #handle;
  #capture;
  #onVerdict = verdictOfRunningTest();
  #isClosed = false;

  constructor(handle, capture) {
    const useOf =
      (server) =>
      (name, given = [], keywords = {}) =>
        handle.requestNow({ op: "use", server, name, arguments: given, keywords });
    super(useOf(), handle);
    this.#useOf = useOf;
    this.#handle = handle;
    this.#capture = capture;
    if (capture) begin(capture);
  }

  get isRecording() {
    return this.#capture?.needsServer() ?? this.#useOf()("is_recording");
  }

  get config() {
    return this.#useOf()("config");
  }

  get mcpServers() {
    return this.#useOf()("mcp_servers");
  }

  server(name) {
    this.#useOf(name)("misses"); // It throws if there is no such server.
    return new Servers(this.#useOf(name), this.#handle);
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
    if (passed !== undefined || refusalOf([this.#capture]) || !(await Replay.stopAll([this])))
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
      this.#handle.requestNow({ op: "close", replays: [this.#handle.number], passed: verdict }),
    );
  }

  /** Resolves to whether a recording would replace an older one. */
  static async stopAll(all) {
    return Replay.#finish(
      all.filter((each) => !each.#isClosed),
      { op: "stop" },
    );
  }

  /** The recordings of one test are kept or set aside together. */
  static async closeAll(all, passed) {
    const open = all.filter((each) => !each.#isClosed);
    for (const each of open) each.#isClosed = true;
    const refusal = refusalOf(open.map((each) => each.#capture));
    const closing = Replay.#finish(open, { op: "close", passed: passed && !refusal });
    if (!refusal) return void (await closing);
    await closing.catch(() => {}); // Its misses are in the log.
    throw refusal;
  }

  static #finish(all, request) {
    for (const each of all) if (each.#capture) end(each.#capture);
    const used = all.map((each) => each.#handle).filter((each) => each.isUsed);
    const replays = used.map((each) => each.number);
    return Promise.resolve(used[0]?.request({ ...request, replays }));
  }

  /** Ends a test's capture, so that one with other options can take its place. */
  static async giveUp(replay) {
    if (!replay.#capture.isOfSuite || replay.#capture.hasConnected)
      throw new McpReplayError(
        "mcp-replay: a test has one capture. Give its options once, before the first connection",
      );
    await Replay.closeAll([replay], false);
  }

  /** The connections that `body` opens are this replay's, whatever else runs meanwhile. */
  static within(replay, body) {
    return replay.#capture ? block.run(replay.#capture, body, replay) : body(replay);
  }
}

/** `task` is the test, under vitest. */
async function open(place, options, task = globalThis.__vitest_worker__?.current) {
  const handle = new Handle(place, options);
  if (!options.capture) {
    await handle.request({ op: "open" });
    return new Replay(handle);
  }
  const owner = { test: testOfThisCode(), isConcurrent: task?.concurrent };
  await Promise.all([handle.request({ op: "open" }), install()]);
  return new Replay(handle, new Capture(handle, owner));
}

/** For a setup line. The program hears of the test only if that opens a connection. */
function captureTest(test, owner) {
  const handle = new Handle({ test }, { capture: true });
  const capture = new Capture(handle, { ...owner, isOfSuite: true });
  // A check must also fail a test that has cassettes, and no longer connects.
  if (process.env.MCP_REPLAY_RECORD_MODE === "check") handle.requestNow({ op: "open" });
  return new Replay(handle, capture);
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
    value = await Replay.within(replay, body);
  } catch (error) {
    await replay.close({ passed: false }).catch(() => {}); // Its misses are in the log.
    throw error;
  }
  await replay.close({ passed: true });
  return value;
}

function isRecording() {
  return current()?.needsServer() ?? true;
}

async function withoutCapture(body) {
  if (typeof body !== "function")
    throw new McpReplayError("mcp-replay: write withoutCapture(body)");
  await install(); // The hooks note its connections, so that a captured test may use them later.
  return block.run(null, body);
}

module.exports = {
  captureTest,
  isRecording,
  McpReplayError,
  open,
  Replay,
  serve,
  ToolError,
  withoutCapture,
  withReplay,
};
