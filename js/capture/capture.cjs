// The connections that one test or one block opens by itself.

const { surroundings } = require("../handle.cjs");
const { McpReplayError, program } = require("../program.cjs");

/** Whether a command or a URL leads to a replay. */
const isOwn = (place) => program().requestNow({ op: "is_own", place });

class Capture {
  isOver = false;
  hasConnected = false;
  refusals = new Set();
  #handle;

  /** `test` is as `testOfThisCode` gives it. `isOfSuite` if the setup line has begun it. */
  constructor(handle, { test, isConcurrent = false, isOfSuite = false } = {}) {
    this.#handle = handle;
    Object.assign(this, { test, isConcurrent, isOfSuite });
  }

  /** Gives the `place` to use instead, which is null for a replay's own, or why it is `unreachable`. */
  async connect(server, identity) {
    this.hasConnected = true;
    try {
      return await this.#handle.request({ op: "connect", server, identity, ...surroundings() });
    } catch (error) {
      throw this.refuse(error.message.replace(/^mcp-replay: /, ""));
    }
  }

  needsServer() {
    return this.#handle.requestNow({ op: "needs_server" });
  }

  /** It fails the test, even if the code under test catches the error that this returns. */
  refuse(problem) {
    this.refusals.add(problem);
    return new McpReplayError(`mcp-replay: ${problem}`);
  }
}

/** Takes the place of a capture for a connection that belongs to none. It fails the `suspects`. */
class Stray {
  isOver = false;
  #problem;
  #suspects;

  constructor(problem, suspects) {
    this.#problem = problem;
    this.#suspects = suspects;
  }

  async connect(server) {
    if (isOwn(server.url ?? server.command[0])) return { place: null };
    throw this.refuse(this.#problem);
  }

  /** It is not known which tests will run. */
  needsServer() {
    return program().requestNow({ op: "may_record", ...surroundings() });
  }

  refuse(problem) {
    for (const each of this.#suspects) each.refuse(problem);
    return new McpReplayError(`mcp-replay: ${problem}`);
  }
}

/** The error for all that these captures have refused, if anything. */
function refusalOf(captures) {
  const problems = captures.flatMap((each) => [...(each?.refusals ?? [])]);
  return problems.length ? new McpReplayError(`mcp-replay: ${problems.join("\n")}`) : null;
}

module.exports = { Capture, isOwn, refusalOf, Stray };
