// The Traffic view: the exchanges of this session, or those in the cassette.

import { go, onMove, place } from "./address.js";
import * as api from "./api.js";
import { fill, h } from "./dom.js";
import { exchangePanel } from "./exchange.js";
import { timeline } from "./timeline.js";
import { attempt, button, empty } from "./widgets.js";

const QUALIFIED = /^(take|session|server):/;

export function trafficView(setup, onCount) {
  const session = { name: "session", title: "This session", rows: new Map(), columns: [] };
  const cassette = { name: "cassette", title: "Cassette", rows: new Map(), columns: [] };
  if (setup.servers.length > 0) cassette.columns.push(["Server", (row) => row.server]);
  cassette.columns.push(["Take, session", (row) => `${row.take}, ${row.session}`]);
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
  let hasCalled = !setup.explores;

  function add(target, row, path) {
    const origin = row.take ? ` server:${row.server} take:${row.take} session:${row.session} ` : "";
    const fault = row.fault ? `fault ${row.fault}` : "";
    row.text = `${row.label} ${row.status} ${row.source ?? ""} ${fault}${origin}`.toLowerCase();
    row.path = `${path}/${row.id}`;
    target.rows.set(row.id, row);
  }

  async function refilter() {
    const asked = [current, search.value];
    filtered = asked;
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const isDeep = current === cassette && words.length > 0;
    const holders = isDeep
      ? (await api.post("recorded/search", words)).map((ids) => new Set(ids))
      : [];
    if (filtered !== asked) return;
    const fits = (row) => (word, n) =>
      row.text.includes(QUALIFIED.test(word) ? ` ${word} ` : word) || holders[n]?.has(row.id);
    const shown = [...current.rows.values()].filter((row) => words.every(fits(row)));
    const part = words.length > 0 ? `${shown.length.toLocaleString()} of ` : "";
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
  async function followAddress() {
    if (element.hidden) return;
    const isCassette = setup.hasCassette && (place("of") ? place("of") === "cassette" : !hasCalled);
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
    for (const row of await api.get("recorded")) add(cassette, row, "recorded");
  }

  function update(state) {
    for (const row of state.rows) {
      add(session, row, "traffic");
      session.rows.delete(row.id - setup.mostRows);
    }
    hasCalled ||= state.runs.length > 0;
    if (state.rows.length > 0 && current === session) filtered = undefined;
    attempt(() => followAddress())();
    onCount(session.rows.size);
  }

  onMove(attempt(() => followAddress()));
  return { element, update, search };
}
