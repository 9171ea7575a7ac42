// Which capture a connection belongs to.

const { AsyncLocalStorage } = require("node:async_hooks");
const { Capture, refusalOf, Stray } = require("./capture.cjs");

const LET_THROUGH = "To let it reach its live server, open it inside withoutCapture()";
const OUTSIDE =
  "a connection was opened outside any test, as in a hook for all tests, and cannot be " +
  "captured. Open it in each test, or after serve(folder, { capture: true }) in the same hook. " +
  LET_THROUGH;
const CONCURRENT =
  "a connection was opened while tests or captures ran side by side, and it is not known whose " +
  "it is. Run them one at a time, or open it inside withReplay(folder, { capture: true }, body)";
const LATE = "a connection was opened after its test or block had ended";
const SEPARATOR = " > ";

const open = new Set(); // In the order in which they began.
const block = new AsyncLocalStorage(); // The capture of `withReplay`. Null in `withoutCapture`.
const vitestTest = new AsyncLocalStorage();
let outside = null; // With the setup line, it notes what is refused between the tests.

function begin(capture) {
  open.add(capture);
}

function end(capture) {
  capture.isOver = true;
  open.delete(capture);
}

/** From now on, a connection needs a test. Returns a function that throws if one had none. */
function requireTests() {
  const own = new Capture(null);
  outside = own;
  return () => {
    const refusal = refusalOf([own]);
    own.refusals.clear();
    if (refusal) throw refusal;
  };
}

/** The names of the test and of those around it, where the runner follows asynchronous code. */
function testOfThisCode() {
  if (globalThis.__vitest_worker__) return vitestTest.getStore();
  const name = require("node:test").getTestContext?.()?.fullName;
  return name === "<root>" ? undefined : name;
}

const isWithin = (inner, outer) => Boolean(outer && inner?.startsWith(outer + SEPARATOR));
const isLetThrough = () => block.getStore() === null;

/** A capture or a `Stray`. Null if the connection is to be left alone. */
function current() {
  const own = block.getStore();
  if (own === null) return null;
  if (own && !own.isOver) return own;
  if (open.size > 0) return fitting(testOfThisCode()) ?? new Stray(CONCURRENT, [...open]);
  if (outside) return new Stray(OUTSIDE, [outside]);
  return own ? new Stray(LATE, []) : null;
}

function fitting(test) {
  const mayOwn = ({ test: its, isConcurrent }) =>
    test && its ? test === its || isWithin(test, its) || isWithin(its, test) : !isConcurrent;
  const possible = [...open].filter(mayOwn);
  const askedFor = possible.filter((each) => !each.isOfSuite);
  const rivals = askedFor.length > 0 ? askedFor : possible;
  const latest = rivals.pop();
  return rivals.every((each) => isWithin(latest.test, each.test)) ? latest : undefined;
}

module.exports = {
  begin,
  block,
  current,
  end,
  isLetThrough,
  LET_THROUGH,
  requireTests,
  testOfThisCode,
  vitestTest,
};
