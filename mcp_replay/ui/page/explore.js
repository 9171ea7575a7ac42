// The Explore view: a searchable list of what the server offers, beside the chosen item.

import * as api from "./api.js";
import { asText, fill, h } from "./dom.js";
import { itemPanel } from "./item.js";
import { GROUPS, itemsOf } from "./items.js";
import { attempt, button, copyButton, empty, notice, roving } from "./widgets.js";

const MOST_SHOWN = 500;

export function exploreView(setup, onTools) {
  const search = h("input", {
    type: "search",
    placeholder: "Search  ( / )",
    "aria-label": "Search",
    oninput: drawList,
    onkeydown: toFirstEntry,
  });
  const list = roving(h("div.catalogue"), ".entry", ["ArrowUp", "ArrowDown"]);
  const reload = button("Reload", () => api.post("connect"), "quiet");
  const detail = h("section.detail");
  const browser = [
    h(
      "nav.sidebar",
      { "aria-label": "What the server offers" },
      h("div.toolbar", {}, search, reload),
      list,
    ),
    detail,
  ];
  const element = h("div.explore");
  const panels = new Map();
  let lists = {};
  let chosen = sessionStorage.getItem("chosen");
  let seen;

  const keyOf = (item) => `${item.group.list} ${item.name}`;
  const itemsIn = (group) => itemsOf(group, lists[group.list]?.items ?? []);

  function choose(item) {
    chosen = keyOf(item);
    sessionStorage.setItem("chosen", chosen);
    const described = JSON.stringify(item.listed);
    if (panels.get(chosen)?.described !== described) {
      panels.set(chosen, { described, panel: itemPanel(item, setup.recorded) });
    }
    const { panel } = panels.get(chosen);
    if (detail.firstChild !== panel) fill(detail, panel);
    markChosen();
  }

  function toFirstEntry(event) {
    const first = list.querySelector(".entry");
    if (!first || !["ArrowDown", "Enter"].includes(event.key)) return;
    event.preventDefault();
    first.focus();
    first.click();
  }

  function markChosen() {
    const entries = [...list.querySelectorAll(".entry")];
    const current = entries.find((each) => each.dataset.key === chosen);
    for (const entry of entries) {
      entry.setAttribute("aria-current", entry === current);
      entry.tabIndex = entry === (current ?? entries[0]) ? 0 : -1;
    }
  }

  function drawGroup(group) {
    const words = search.value.toLowerCase().split(/\s+/);
    const items = itemsIn(group).filter(({ name, listed }) => {
      const text = [name, listed.name, listed.title, listed.description]
        .map(asText)
        .join(" ")
        .toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const failure = lists[group.list]?.failure;
    if (items.length === 0 && !failure) return null;
    const entries = items.slice(0, MOST_SHOWN).map((item) => {
      const summary = asText(item.listed.description ?? item.listed.title ?? "").slice(0, 200);
      const content = [h("span.name", {}, item.name), summary && h("span.summary", {}, summary)];
      return button(content, () => choose(item), "entry", { "data-key": keyOf(item) });
    });
    const copy = copyButton(() => setup.listCommands[group.list], "Copy", {
      title: "Copy as command",
      "aria-label": `Copy the list of ${group.title.toLowerCase()} as a command`,
    });
    return [
      h("div.heading", {}, h("h2", {}, group.title, h("span.count", {}, items.length)), copy),
      failure && notice([failure]),
      entries,
      items.length > MOST_SHOWN &&
        h("p.muted", {}, `Search to see the other ${items.length - MOST_SHOWN}.`),
    ];
  }

  function drawList() {
    const groups = GROUPS.map(drawGroup).filter(Boolean);
    fill(
      list,
      groups.length > 0 ? groups : empty(search.value ? "Nothing matches" : "Nothing is offered"),
    );
    markChosen();
  }

  async function load(connection) {
    lists = await api.get("lists");
    onTools(itemsIn(GROUPS[0]).map((each) => each.name));
    if (element.firstChild !== browser[0]) fill(element, browser);
    drawList();
    const all = GROUPS.flatMap(itemsIn);
    const item = all.find((each) => keyOf(each) === chosen) ?? all[0];
    if (item) choose(item);
    else
      fill(
        detail,
        empty("The server lists no tools, prompts or resources", connection.instructions),
      );
  }

  function update({ connection }) {
    const state = JSON.stringify(connection);
    if (state === seen) return;
    seen = state;
    reload.disabled = connection.status === "connecting";
    if (connection.status === "connected") {
      attempt(() => load(connection))();
    } else if (connection.status === "failed") {
      const retry = button("Try again", () => api.post("connect"), "primary");
      fill(
        element,
        h(
          "div.empty",
          {},
          h("strong", {}, "Could not connect"),
          notice(connection.failure),
          h("p", {}, "A server's own log is in the terminal."),
          retry,
        ),
      );
    } else if (!connection.identity) {
      fill(
        element,
        h(
          "div.empty",
          {},
          h("div.spinner"),
          h("strong", {}, "Connecting…"),
          h("p", {}, setup.title),
        ),
      );
    }
  }

  return { element, update, search };
}
