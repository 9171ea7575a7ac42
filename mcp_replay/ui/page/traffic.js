// The Traffic view: the exchanges of this session, or those in the cassette.

import { go, onMove, place } from "./address.js";
import * as api from "./api.js";
import { fill, h } from "./dom.js";
import { exchangePanel } from "./exchange.js";
import { filterRows } from "./filter.js";
import { timeline } from "./timeline.js";
import { attempt, button, empty } from "./widgets.js";

export function trafficView(setup, onCount) {
  const ofServer = setup.servers.length > 0 ? [["Server", (row) => row.server]] : [];
  const ofTake = ["Take, session", (row) => `${row.take}, ${row.session}`];
  const session = { name: "session", title: "This session", path: "traffic", columns: ofServer };
  const cassette = {
    name: "cassette",
    title: "Cassette",
    path: "recorded",
    columns: [...ofServer, ofTake],
  };
  for (const each of [session, cassette]) each.rows = new Map();
  const search = h("input", {
    type: "search",
    placeholder: "Filter  ( / )",
    "aria-label": "Filter",
    oninput: () => go({ filter: search.value }, { isStep: false }),
    onkeydown: (event) => event.key === "ArrowDown" && list.scroller.focus(),
  });
  const switches = [cassette, session].map((each) =>
    button(each.title, () => go({ of: each.name, row: "" }), "segment", { value: each.name }),
  );
  const count = h("span.muted");
  const nothing = h("div", { hidden: true });
  const list = timeline((row) => go({ of: current.name, row: row.id }, { isStep: false }));
  const panel = exchangePanel(setup);
  const segments = setup.hasCassette && h("div.segments", { role: "group" }, switches);
  const toolbar = h("div.toolbar", {}, segments, search, count);
  const element = h(
    "div.traffic",
    {},
    h("section.timeline", {}, toolbar, list.columns, nothing, list.scroller),
    panel.element,
  );
  let current;
  let chosen;
  let filtered;
  let searching = Promise.resolve();
  let hasCalled = !setup.explores;

  function add(target, row) {
    row.serverNumber = Math.max(0, setup.servers.indexOf(row.server));
    row.path = api.pathOn(row.serverNumber, `${target.path}/${row.id}`);
    target.rows.set(row.id, row);
  }

  /** One search runs at a time, and one that is outdated by then is skipped. */
  async function refilter() {
    const asked = [current, search.value];
    filtered = asked;
    const run = () => filtered === asked && filterRows(...asked);
    searching = searching.then(run, run);
    const shown = await searching;
    if (!shown || asked[0] !== current || asked[1] !== search.value) return;
    const part = search.value.trim() ? `${shown.length.toLocaleString()} of ` : "";
    fill(count, `${part}${current.rows.size.toLocaleString()} exchanges`);
    const waiting = current === session && "Exchanges appear here as they happen.";
    fill(
      nothing,
      current.rows.size > 0 ? empty("Nothing matches") : empty("No traffic yet", waiting),
    );
    nothing.hidden = shown.length > 0;
    list.setRows(shown);
  }

  /** Until the user makes a call, there is more to read in the cassette. */
  function isCassetteOnScreen() {
    const chosen = !element.hidden && place("of");
    return setup.hasCassette && (chosen ? chosen === "cassette" : !hasCalled);
  }

  async function followAddress() {
    if (element.hidden) return;
    const isCassette = isCassetteOnScreen();
    const wanted = isCassette ? cassette : session;
    if (isCassette) {
      cassette.loading ??= loadCassette();
      await cassette.loading;
    }
    if (current !== wanted) {
      current = wanted;
      list.reset(current.columns, current === session);
      for (const each of switches) each.ariaPressed = each.value === current.name;
    }
    if (search.value !== place("filter")) search.value = place("filter");
    if (filtered?.[0] !== current || filtered[1] !== search.value) await refilter();
    const row = current.rows.get(Number(place("row")));
    if (row?.path !== chosen?.path) list.mark(row?.id);
    if (row !== chosen) panel.show(row);
    chosen = row;
  }

  async function loadCassette() {
    for (const row of await api.get("recorded")) add(cassette, row);
  }

  function update(state) {
    for (const row of state.rows) {
      add(session, row);
      session.rows.delete(row.id - setup.mostRows);
    }
    hasCalled ||= state.runs.length > 0;
    if (state.rows.length > 0 && current === session) filtered = undefined;
    attempt(() => followAddress())();
    onCount(session.rows.size);
  }

  onMove(attempt(() => followAddress()));
  return { element, update, search, isCassetteOnScreen };
}
