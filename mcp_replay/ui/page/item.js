// One tool, prompt, resource or template: its form, and its last result.

import * as api from "./api.js";
import { asObject, asText, fill, h } from "./dom.js";
import { schemaForm, submitOnEnter } from "./form.js";
import { callOf, recordedFor } from "./items.js";
import { expectAnswers } from "./questions.js";
import { startRun } from "./run.js";
import { attempt, badge, button, copyButton, longText } from "./widgets.js";

const HINTS = {
  readOnlyHint: ["read-only", "good"],
  destructiveHint: ["destructive", "bad"],
  idempotentHint: ["idempotent"],
  openWorldHint: ["open world"],
};

export function itemPanel(item, allRecorded) {
  const { listed, group } = item;
  const recorded = recordedFor(item, allRecorded);
  const schema = group.schemaOf(listed);
  const form = schemaForm(schema ?? {}, recorded[0]?.arguments);
  const outcome = h("div", { "aria-live": "polite" });
  let lastRun;

  async function send() {
    const json = form.text();
    const same = recorded.find((each) => oneLine(each.arguments) === oneLine(json));
    expectAnswers(same?.answers);
    lastRun = await startRun(callOf(item, json));
    fill(outcome, lastRun.element);
    outcome.scrollIntoView({ block: "nearest" });
  }

  const copy = () => api.postForText("command", { ...callOf(item, form.text()), run: lastRun?.id });
  const hints = Object.entries(HINTS).filter(
    ([name]) => asObject(listed.annotations)[name] === true,
  );
  const offers = recorded
    .filter((each) => each.arguments !== "{}")
    .map((each) =>
      button(oneLine(each.arguments).slice(0, 200), () => form.set(each.arguments), "chip"),
    );
  const definition = h(
    "details",
    {
      ontoggle: () =>
        definition.children.length === 1 &&
        definition.append(longText(JSON.stringify(listed, null, 2))),
    },
    h("summary", {}, "Definition"),
  );
  return h(
    "article",
    {},
    h(
      "div.heading",
      {},
      h("h2.name", {}, item.name),
      hints.map(([, each]) => badge(...each)),
      listed.mimeType && badge(listed.mimeType),
    ),
    listed.title && h("p.title", {}, listed.title),
    listed.description &&
      h("p.description", {}, asText(listed.description).trim().slice(0, 20_000)),
    h(
      "form.card",
      { onsubmit: attempt(send), onkeydown: submitOnEnter },
      schema && [h("div.heading", {}, h("h3", {}, "Arguments"), form.switcher), form.element],
      offers.length > 0 &&
        h(
          "div.offers",
          { role: "group", "aria-label": "Recorded arguments" },
          h("span.muted", {}, "Recorded:"),
          offers,
        ),
      h("div.actions", {}, h("button.primary", { type: "submit" }, group.verb), copyButton(copy)),
    ),
    outcome,
    definition,
  );
}

function oneLine(json) {
  return json.replace(/\n\s*/g, " ").replace(/([{[]) | ([}\]])/g, "$1$2");
}
