// A list of exchanges. Only the rows in sight exist as elements.

import { duration, fill, h } from "./dom.js";
import { sourceBadge, sources, statusBadge } from "./exchange.js";
import { badge, keepingEnd } from "./widgets.js";

const ROW_HEIGHT = 30; // As .row in views.css.
const clock = new Intl.DateTimeFormat([], {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
  hourCycle: "h23",
});

export function timeline(onChoose) {
  const sheet = h("div.sheet");
  const attributes = { role: "listbox", tabindex: 0, "aria-label": "Exchanges" };
  const scroller = h(
    "div.scroller",
    { ...attributes, onscroll: onScroll, onkeydown: onKey },
    sheet,
  );
  const columns = h("div.row.columns", { "aria-hidden": "true" });
  let shown = [];
  let extras = [];
  let chosen;
  let ticker;
  let isFollowing = true;
  let isScheduled = false;

  /** `ownColumns` are pairs of a title and a function of a row. */
  function reset(ownColumns, follows) {
    extras = ownColumns;
    isFollowing = follows;
    scroller.scrollTop = 0;
    const titles = extras.map(([title]) => h("span.extra", {}, title));
    const spans = (...words) => words.map((each) => h("span", {}, each));
    fill(
      columns,
      spans("Time"),
      titles,
      spans("Exchange", "Status"),
      h("span.seconds", {}, "Duration"),
      spans(""),
    );
    for (const each of [columns, scroller]) each.dataset.extras = extras.length;
  }

  function setRows(rows) {
    shown = rows;
    schedule();
  }

  function mark(id) {
    chosen = id;
    scroller.setAttribute("aria-activedescendant", `row-${id}`);
    const place = shown.findIndex((row) => row.id === id);
    if (place >= 0) reveal(place);
    schedule();
  }

  function reveal(place) {
    const top = place * ROW_HEIGHT;
    const nearest = Math.min(
      top,
      Math.max(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight),
    );
    sheet.style.height = `${shown.length * ROW_HEIGHT}px`;
    isFollowing &&= nearest === scroller.scrollTop;
    scroller.scrollTop = nearest;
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
      onpointerdown: () => onChoose(row),
    };
    const element = h(
      "div.row",
      attributes,
      h("span.muted", {}, clock.format(row.began * 1000)),
      extras.map(([, cell]) => h("span.extra", {}, cell(row))),
      h(
        "span.label",
        {},
        keepingEnd(row.label),
        row.fault && badge(row.fault, "warn"),
        sources[row.source]?.isCounted && !sources[row.source].isExact && sourceBadge(row),
        row.arguments && h("code.muted.arguments", {}, row.arguments),
      ),
      h("span", {}, statusBadge(row)),
      h("span.seconds", {}, seconds == null ? "" : duration(seconds)),
      h("span.track", {}, bar),
    );
    element.style.top = `${place * ROW_HEIGHT}px`;
    return element;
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
    onChoose(shown[Math.min(shown.length - 1, Math.max(0, wanted))]);
  }

  new ResizeObserver(schedule).observe(scroller);
  return { columns, scroller, reset, setRows, mark };
}
