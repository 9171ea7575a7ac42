// One exchange, with each of its messages in full.

import { go } from "./address.js";
import { answerEditor } from "./answers.js";
import * as api from "./api.js";
import { duration, fill, h } from "./dom.js";
import { keepDraft } from "./drafts.js";
import { badge, button, copyButton, empty, longText, notice } from "./widgets.js";

const TONES = { running: "busy", ok: "good", error: "bad", miss: "bad", spoiled: "warn" };
export const sources = {}; // By name. They come with the setup.
const MESSAGES_AT_ONCE = 20;

export function statusBadge(row) {
  return badge(row.status, TONES[row.status]);
}

export function sourceBadge({ source }) {
  if (!sources[source]?.meaning) return null;
  const element = badge(source, sources[source].isExact ? "neutral" : "warn");
  element.title = sources[source].meaning;
  return element;
}

export function exchangePanel(setup) {
  const element = h("section.detail", { "aria-label": "The chosen exchange" });
  let wanted;
  let isLoading = false;

  /** One request at a time: a busy exchange changes faster than it can be drawn. */
  async function show(row) {
    wanted = row;
    if (!row) return fill(element, empty("No exchange chosen", "Choose one to read its messages."));
    if (isLoading) return;
    isLoading = true;
    try {
      const view = await api.get(row.path);
      if (wanted?.path === row.path) fill(element, content(row, view, setup));
    } catch (error) {
      fill(element, notice([error.message]));
    }
    isLoading = false;
    if (wanted !== row) show(wanted);
  }

  show();
  return { element, show };
}

function content(row, view, setup) {
  const copy = view.call && copyButton(() => api.getText(`${row.path}/command`));
  const open = () => {
    keepDraft("to open", view.call, row.serverNumber);
    go({ view: "Explore" }, { server: row.serverNumber });
  };
  const opener = view.call && setup.explores && button("Open in Explore", open, "quiet");
  const fault = `The fault ${row.fault} hit this exchange.`;
  return h(
    "article",
    {},
    h(
      "div.heading",
      {},
      h("h2.name", {}, row.label),
      statusBadge(row),
      sourceBadge(row),
      opener,
      copy,
    ),
    row.server && h("p.muted", {}, `Server: ${row.server}`),
    view.about && h("p.muted", {}, view.about),
    row.fault && notice([view.outcome ? `${fault} ${view.outcome}` : fault], "warn"),
    view.warning && notice([view.warning], "warn"),
    view.miss && notice(view.miss.replace("mcp-replay: ", "Miss: ").split(/\n\s*/)),
    view.miss && view.call && answerEditor(row.id, row.serverNumber),
    view.messages.length === 0 && h("p.muted", {}, "Its messages are no longer kept."),
    some(view.messages),
  );
}

function some(messages) {
  const rest = messages.slice(MESSAGES_AT_ONCE);
  const more = button(`Show more messages (${rest.length})`, () => more.replaceWith(some(rest)));
  const shown = messages.slice(0, MESSAGES_AT_ONCE).map(message);
  return h("div.body.messages", {}, shown, rest.length > 0 && more);
}

function message({ caption, after, text, marked }) {
  const pieces = marked?.map(([piece, differs]) => (differs ? h("mark", {}, piece) : piece));
  return h(
    marked ? "div.block.compared" : "div.block",
    {},
    h("div.caption", {}, after > 0 ? `${caption} · after ${duration(after)}` : caption),
    marked ? h("div.text", {}, h("pre", { tabindex: 0 }, pieces)) : longText(text),
  );
}
