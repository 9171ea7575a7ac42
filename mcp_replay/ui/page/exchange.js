// One exchange, with each of its messages in full.

import * as api from "./api.js";
import { duration, fill, h } from "./dom.js";
import { badge, button, copyButton, empty, longText, notice } from "./widgets.js";

const TONES = { running: "busy", ok: "good", error: "bad", miss: "bad", spoiled: "warn" };
const MESSAGES_AT_ONCE = 20;

export function statusBadge(row) {
  return badge(row.status, TONES[row.status]);
}

export function exchangePanel() {
  const element = h(
    "section.detail",
    { "aria-label": "The chosen exchange" },
    empty("No exchange chosen", "Choose one to read its messages."),
  );
  let wanted;
  let isLoading = false;

  /** One request at a time: a busy exchange changes faster than it can be drawn. */
  async function show(row) {
    wanted = row;
    if (isLoading) return;
    isLoading = true;
    try {
      const view = await api.get(`traffic/${row.id}`);
      if (wanted.id === row.id) fill(element, content(row, view));
    } catch (error) {
      fill(element, notice([error.message]));
    }
    isLoading = false;
    if (wanted !== row) show(wanted);
  }

  return { element, show };
}

function content(row, view) {
  const copy = view.isCall && copyButton(() => api.getText(`traffic/${row.id}/command`));
  return h(
    "article",
    {},
    h("div.heading", {}, h("h2.name", {}, row.label), statusBadge(row), copy),
    row.fault &&
      notice([`The fault ${row.fault} hit this exchange. A saved cassette leaves it out.`], "warn"),
    view.miss && notice(String(view.miss).replace("mcp-replay: ", "Miss: ").split(/\n\s*/)),
    view.messages.length === 0 && h("p.muted", {}, "Its messages are no longer kept."),
    some(view.messages),
  );
}

function some(messages) {
  const rest = messages.slice(MESSAGES_AT_ONCE);
  const more = button(`Show more messages (${rest.length})`, () => more.replaceWith(some(rest)));
  return h(
    "div.body",
    {},
    messages.slice(0, MESSAGES_AT_ONCE).map(message),
    rest.length > 0 && more,
  );
}

function message({ isSent, after, isUnchanged, text }) {
  const parts = [
    isSent ? "Client → server" : "Server → client",
    after > 0 && `after ${duration(after)}`,
    !isUnchanged && "before the fault changed it",
  ];
  return h(
    "div.block",
    {},
    h("div.caption", {}, parts.filter(Boolean).join(" · ")),
    longText(text),
  );
}
