// The Traffic view. Only the rows in sight exist as elements.

import { duration, fill, h } from "./dom.js";
import { exchangePanel, statusBadge } from "./exchange.js";
import { badge, empty } from "./widgets.js";

const ROW_HEIGHT = 30; // As .row in views.css.
const clock = new Intl.DateTimeFormat([], {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});

export function trafficView(setup, onCount) {
  const rows = new Map();
  const search = h("input", {
    type: "search",
    placeholder: "Filter by method, name, status or fault  ( / )",
    "aria-label": "Filter",
    oninput: refilter,
    onkeydown: (event) => event.key === "ArrowDown" && scroller.focus(),
  });
  const count = h("span.muted");
  const sheet = h("div.sheet");
  const scroller = h(
    "div.scroller",
    {
      role: "listbox",
      tabindex: 0,
      "aria-label": "Exchanges",
      onscroll: onScroll,
      onkeydown: onKey,
    },
    sheet,
  );
  const nothing = h("div", { hidden: true });
  const panel = exchangePanel();
  const columns = h(
    "div.row.columns",
    { "aria-hidden": "true" },
    ["Time", "Exchange", "Status", "Duration", ""].map((each) => h("span", {}, each)),
  );
  const element = h(
    "div.traffic",
    {},
    h("section.timeline", {}, h("div.toolbar", {}, search, count), columns, nothing, scroller),
    panel.element,
  );
  let shown = [];
  let chosen;
  let ticker;
  let isFollowing = true;
  let isScheduled = false;

  function refilter() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    shown = [...rows.values()].filter((row) => words.every((word) => row.text.includes(word)));
    fill(
      count,
      `${words.length > 0 ? `${shown.length.toLocaleString()} of ` : ""}${rows.size.toLocaleString()} exchanges`,
    );
    nothing.hidden = shown.length > 0;
    fill(
      nothing,
      rows.size > 0
        ? empty("Nothing matches")
        : empty("No traffic yet", "Exchanges appear here as they happen."),
    );
    schedule();
  }

  function schedule() {
    if (!isScheduled) requestAnimationFrame(draw);
    isScheduled = true;
  }

  function onScroll() {
    isFollowing = scroller.scrollTop + scroller.clientHeight >= sheet.offsetHeight - ROW_HEIGHT;
    schedule();
  }

  function draw() {
    isScheduled = false;
    sheet.style.height = `${shown.length * ROW_HEIGHT}px`;
    if (isFollowing) scroller.scrollTop = sheet.offsetHeight;
    const first = Math.max(0, Math.floor(scroller.scrollTop / ROW_HEIGHT) - 5);
    const inSight = shown.slice(first, first + Math.ceil(scroller.clientHeight / ROW_HEIGHT) + 10);
    fill(
      sheet,
      inSight.map((row, place) => rowElement(row, first + place)),
    );
    clearTimeout(ticker);
    if (inSight.some((row) => row.status === "running")) ticker = setTimeout(schedule, 200);
  }

  function rowElement(row, place) {
    const seconds =
      row.status === "running" ? Math.max(0, Date.now() / 1000 - row.began) : row.seconds;
    const bar = h(`span.bar.${row.fault ? "fault" : row.status}`);
    // Logarithmic, from 0.1 ms to 10 s.
    bar.style.width =
      seconds == null ? "0" : `${Math.min(100, Math.max(2, 20 * Math.log10(seconds * 10_000)))}%`;
    const attributes = {
      role: "option",
      id: `row-${row.id}`,
      "aria-selected": String(row.id === chosen),
      "aria-posinset": place + 1,
      "aria-setsize": shown.length,
      onpointerdown: () => choose(row),
    };
    const element = h(
      "div.row",
      attributes,
      h("span.muted", {}, clock.format(row.began * 1000)),
      h("span.label", {}, h("span", {}, row.label), row.fault && badge(row.fault, "warn")),
      h("span", {}, statusBadge(row)),
      h("span.seconds", {}, seconds == null ? "" : duration(seconds)),
      h("span.track", {}, bar),
    );
    element.style.top = `${place * ROW_HEIGHT}px`;
    return element;
  }

  function choose(row) {
    chosen = row.id;
    scroller.setAttribute("aria-activedescendant", `row-${row.id}`);
    panel.show(row);
    schedule();
  }

  function onKey(event) {
    const place = shown.findIndex((row) => row.id === chosen);
    const page = Math.floor(scroller.clientHeight / ROW_HEIGHT);
    const wanted = {
      ArrowUp: place < 0 ? shown.length : place - 1,
      ArrowDown: place + 1,
      PageUp: place - page,
      PageDown: place + page,
      Home: 0,
      End: shown.length,
    }[event.key];
    if (wanted === undefined || shown.length === 0) return;
    event.preventDefault();
    const next = Math.min(shown.length - 1, Math.max(0, wanted));
    const top = next * ROW_HEIGHT;
    isFollowing = false;
    scroller.scrollTop = Math.min(
      top,
      Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight),
    );
    choose(shown[next]);
  }

  function update(state) {
    for (const row of state.rows) {
      row.text =
        `${row.label} ${row.status} ${row.fault ? `fault ${row.fault}` : ""}`.toLowerCase();
      rows.set(row.id, row);
      rows.delete(row.id - setup.mostRows);
      if (row.id === chosen) panel.show(row);
    }
    if (state.rows.length > 0 || rows.size === 0) refilter();
    onCount(rows.size);
  }

  new ResizeObserver(schedule).observe(scroller);
  return { element, update, search };
}
