// The Explore view: a searchable list of what the server offers, beside the chosen item.

import { go, onMove, place } from "./address.js";
import * as api from "./api.js";
import { asText, fill, h } from "./dom.js";
import { draft, keepDraft } from "./drafts.js";
import { itemPanel } from "./item.js";
import { GROUPS, itemsOf, recordedFor, withRecorded } from "./items.js";
import { parseExact } from "./schema.js";
import { attempt, button, copyButton, empty, longText, notice, roving, toast } from "./widgets.js";

const MOST_SHOWN = 500;
const SHORT_TEXT = 200;
const PLACEHOLDER = "<redacted:";

export function exploreView(setup) {
  const search = h("input", {
    type: "search",
    placeholder: "Search  ( / )",
    "aria-label": "Search",
    oninput: () => go({ search: search.value }, { isStep: false }),
    onkeydown: toFirstEntry,
  });
  const list = roving(h("div"), ".entry", ["ArrowUp", "ArrowDown"]);
  const reload = button("Reload", () => api.post("connect"), "quiet");
  const instructions = h("div.instructions");
  const detail = h("section.detail");
  const browser = [
    h(
      "nav.sidebar",
      { "aria-label": "What the server offers" },
      h("div.toolbar", {}, search, reload),
      h("div.catalogue", {}, instructions, list),
    ),
    detail,
  ];
  const element = h("div.explore");
  const panels = new Map();
  let lists = {};
  let items = [];
  let chosen;
  let searched;
  let seen;

  const itemsIn = (group) => items.filter((each) => each.group === group);

  function panelOf(item) {
    const described = JSON.stringify(item.listed);
    if (panels.get(item.key)?.described !== described)
      panels.set(item.key, { described, ...itemPanel(item, setup.recorded) });
    return panels.get(item.key);
  }

  function followAddress() {
    if (search.value !== place("search")) search.value = place("search");
    if (searched !== search.value) drawList();
    if (items.length === 0) return;
    const call = draft("to open");
    if (call) return open(call);
    const item = items.find((each) => each.key === place("item")) ?? items[0];
    const panel = panelOf(item).element;
    chosen = item.key;
    if (detail.firstChild !== panel) fill(detail, panel);
    markChosen();
  }

  /** Shows a call from Traffic, with its arguments filled in. */
  function open(call) {
    keepDraft("to open", null);
    items = withRecorded(items, [call]);
    const item = items.find((each) => recordedFor(each, [call]).length > 0);
    const json = recordedFor(item, [call])[0].arguments;
    panelOf(item).set(setup.recorded ? json : withoutPlaceholders(json));
    searched = undefined;
    go({ item: item.key, search: "" }, { isStep: false });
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
    const found = itemsIn(group).filter(({ name, listed }) => {
      const text = [name, listed.name, listed.title, listed.description]
        .map(asText)
        .join(" ")
        .toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const failure = lists[group.list]?.failure;
    if (found.length === 0 && !failure) return null;
    const entries = found.slice(0, MOST_SHOWN).map((item) => {
      const { description, title, name } = item.listed;
      const summary = asText(description || title || (name === item.name ? "" : name)).slice(
        0,
        200,
      );
      const pieces = item.name.split(/(?<=\/)/).map((each) => [each, h("wbr")]);
      const content = [h("span.name", {}, pieces), summary && h("span.summary", {}, summary)];
      return button(content, () => go({ item: item.key }), "entry", { "data-key": item.key });
    });
    const copy = copyButton(() => setup.listCommands[group.list], "Copy", {
      title: "Copy as command",
      "aria-label": `Copy the list of ${group.title.toLowerCase()} as a command`,
    });
    return [
      h("div.heading", {}, h("h2", {}, group.title, h("span.count", {}, found.length)), copy),
      failure && notice([failure]),
      entries,
      found.length > MOST_SHOWN &&
        h("p.muted", {}, `Search to see the other ${found.length - MOST_SHOWN}.`),
    ];
  }

  function drawList() {
    searched = search.value;
    const groups = GROUPS.map(drawGroup).filter(Boolean);
    fill(
      list,
      groups.length > 0 ? groups : empty(search.value ? "Nothing matches" : "Nothing is offered"),
    );
    markChosen();
  }

  async function load(connection) {
    lists = parseExact(await api.getText("lists"));
    fill(instructions, connection.instructions && instructionsOf(connection));
    const listed = GROUPS.flatMap((group) => itemsOf(group, lists[group.list]?.items ?? []));
    items = withRecorded(listed, setup.recorded);
    if (element.firstChild !== browser[0]) fill(element, browser);
    searched = undefined;
    followAddress();
    const nothing = "The server lists no tools, prompts or resources";
    if (items.length === 0) fill(detail, empty(nothing));
  }

  function update({ connection }) {
    const state = JSON.stringify(connection);
    if (state === seen) return;
    seen = state;
    reload.disabled = connection.status === "connecting";
    const isListingAgain = connection.status === "connecting" && connection.identity;
    if (connection.status === "connected" || (isListingAgain && items.length === 0)) {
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

  onMove(followAddress);
  return { element, update, search };
}

function instructionsOf({ instructions }) {
  const summary = h("summary", {}, "The server's instructions");
  const text = asText(instructions);
  return h("details", { open: text.length < SHORT_TEXT }, summary, longText(text));
}

/** A live server must not be sent the placeholder of a secret. */
function withoutPlaceholders(json) {
  if (!json.includes(PLACEHOLDER)) return json;
  toast("Secrets are not kept in Traffic, so their fields are empty. Type them again.", true);
  const isSecret = (value) => typeof value === "string" && value.includes(PLACEHOLDER);
  return JSON.stringify(parseExact(json), (_, value) => (isSecret(value) ? undefined : value), 2);
}
