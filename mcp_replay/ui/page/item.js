// One tool, prompt, resource or template: its form, and its last result.

import * as api from "./api.js";
import { asObject, asText, fill, h } from "./dom.js";
import { draft, keepDraft } from "./drafts.js";
import { schemaForm, submitOnEnter } from "./form.js";
import { callOf, recordedFor } from "./items.js";
import { expectAnswers } from "./questions.js";
import { followRun, runsOf, startRun } from "./run.js";
import { attempt, badge, button, copyButton, longText } from "./widgets.js";

const HINTS = {
  readOnlyHint: ["read-only", "good"],
  destructiveHint: ["destructive", "bad"],
  idempotentHint: ["idempotent"],
  openWorldHint: ["open world"],
};

export function itemPanel(item, allRecorded) {
  const { listed, group, key } = item;
  const recorded = recordedFor(item, allRecorded);
  const schema = group.schemaOf(listed);
  const form = schemaForm(schema ?? {}, draft(key) ?? { text: recorded[0]?.arguments });
  const keep = () => keepDraft(key, form.kept());
  const submit = h("button.primary", { type: "submit" }, group.verb);
  const outcome = h("div", { "aria-live": "polite" });
  const earlier = h("div.body");
  const history = h(
    "details.earlier",
    { hidden: true },
    h("summary", {}, "Earlier results"),
    earlier,
  );
  let lastRun;

  function show(run) {
    if (lastRun) earlier.prepend(lastRun.element);
    history.hidden = !lastRun;
    lastRun = run;
    fill(outcome, run.element);
  }

  async function send() {
    if (submit.ariaDisabled) return;
    const json = form.text();
    const same = recorded.find((each) => oneLine(each.arguments) === oneLine(json));
    expectAnswers(same?.answers);
    await whileRunning(async () => {
      show(await startRun({ ...callOf(item, json), item: key }));
      outcome.scrollIntoView({ block: "nearest" });
    });
  }

  async function whileRunning(start) {
    submit.ariaDisabled = "true"; // Unlike `disabled`, this keeps the focus.
    try {
      await start?.();
      await lastRun?.ended;
    } finally {
      submit.ariaDisabled = null;
    }
  }

  for (const run of runsOf(key)) show(followRun(run));
  whileRunning();
  const copy = () => api.postForText("command", callOf(item, form.text()));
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
  const element = h(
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
      {
        onsubmit: attempt(send),
        onkeydown: submitOnEnter,
        oninput: keep,
        onchange: keep,
        onclick: keep,
      },
      schema && [h("div.heading", {}, h("h3", {}, "Arguments"), form.switcher), form.element],
      offers.length > 0 &&
        h(
          "div.offers",
          { role: "group", "aria-label": "Recorded arguments" },
          h("span.muted", {}, "Recorded:"),
          offers,
        ),
      h("div.actions", {}, submit, copyButton(copy)),
    ),
    outcome,
    history,
    definition,
  );
  const set = (json) => {
    form.set(json);
    keep();
  };
  return { element, set };
}

function oneLine(json) {
  return json.replace(/\n\s*/g, " ").replace(/([{[]) | ([}\]])/g, "$1$2");
}
