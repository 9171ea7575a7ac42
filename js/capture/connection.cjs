// What we know of one transport of an SDK.

const { AsyncLocalStorage } = require("node:async_hooks");
const { isOwn } = require("./capture.cjs");
const { current, isLetThrough, LET_THROUGH } = require("./current.cjs");

// Set while a hooked transport is at work. It holds the `message` that is being sent, if any.
const inTransport = new AsyncLocalStorage();

class Connection {
  capture = null;
  isLetThrough = false;
  #isOwn;

  begin() {
    this.capture = current();
    this.isLetThrough = isLetThrough();
  }

  /** A call on a connection from before the test would be missing from the test's cassette. */
  refuseIfShared(place, message) {
    const isCall = message?.method !== undefined && message.id !== undefined;
    if (!isCall || this.isLetThrough || (this.capture && !this.capture.isOver)) return;
    const capture = current();
    if (!capture) return;
    this.#isOwn ??= isOwn(place);
    if (this.#isOwn) return;
    throw capture.refuse(
      "a connection was used that had been opened before this test or capture began, and it " +
        `cannot be captured. Open one for each test. ${LET_THROUGH}`,
    );
  }
}

/** Puts `around(transport, callUsual, firstArgument)` in the place of a method. */
function wrap(prototype, name, around) {
  const usual = prototype[name];
  prototype[name] = async function (...given) {
    const work = () => around(this, () => usual.apply(this, given), given[0]);
    return inTransport.run({ message: name === "send" ? given[0] : undefined }, work);
  };
}

function cannotHook(capture, why) {
  return capture.refuse(
    `capture cannot hook this copy of the SDK: ${why}. It works with @modelcontextprotocol/sdk ` +
      `1.x from 1.17 on and @modelcontextprotocol/client 2.x, loaded from node_modules. ${LET_THROUGH}`,
  );
}

module.exports = { cannotHook, Connection, inTransport, wrap };
