// A call in progress, and then its result.

import { answerEditor } from "./answers.js";
import * as api from "./api.js";
import { contentBlock } from "./content.js";
import { asText, duration, fill, h } from "./dom.js";
import { sourceBadge } from "./exchange.js";
import { planSteps } from "./plan.js";
import { attempt, badge, button, captioned, longText, notice } from "./widgets.js";

const TONES = { running: "busy", done: "good", failed: "bad", cancelled: "neutral" };
const watchers = new Map();
let latest = [];

export function updateRuns(state) {
  latest = state.runs;
  for (const run of latest) watchers.get(run.id)?.(run);
}

export const runsOf = (item) => latest.filter((each) => each.item === item);

export async function startRun(call) {
  return followRun(await api.post("runs", call));
}

/** `ended` resolves to the run's last status. */
export function followRun(started) {
  const path = `runs/${started.id}`;
  const status = h("span.status");
  const bar = h("progress", { "aria-label": "Progress" });
  const note = h("span.muted");
  const cancel = button("Cancel", () => api.remove(path));
  const body = h("div.body", {}, h("div.progress", {}, bar, note, cancel));
  const heading = h("div.heading", {}, h("h3", {}, "Result"), status);
  const element = h("section.card.result", { tabindex: -1 }, heading, body);
  let end;
  const ended = new Promise((resolve) => {
    end = resolve;
  });

  async function showResult() {
    const view = await api.get(path);
    fill(body, parts(view, started.id));
    status.append(sourceBadge(view.exchange ?? {}) || "");
    if (!view.hasResult) return;
    const raw = button(
      "Raw JSON",
      async () => {
        const isRaw = raw.getAttribute("aria-pressed") !== "true";
        if (isRaw) rawBody.replaceChildren(longText(await api.getText(`${path}/raw`)));
        raw.setAttribute("aria-pressed", isRaw);
        body.hidden = isRaw;
        rawBody.hidden = !isRaw;
      },
      "quiet",
      { "aria-pressed": "false" },
    );
    const rawBody = h("div.body", { hidden: true });
    heading.append(raw);
    body.after(rawBody);
  }

  function watch(run) {
    fill(
      status,
      badge(run.status, TONES[run.status]),
      run.seconds != null && h("span.muted", {}, duration(run.seconds)),
      run.task && taskStatus(run.task),
    );
    const { progress, total, message } = run.progress ?? {};
    if (Number.isFinite(progress) && total > 0) bar.value = progress / total;
    const count = asText(progress) + (total ? ` of ${asText(total)}` : "");
    if (run.progress) fill(note, message ? `${count} · ${asText(message)}` : count);
    if (run.status === "running") return;
    watchers.delete(run.id);
    end(run.status);
    if (document.activeElement === cancel) element.focus();
    attempt(showResult)();
  }

  watchers.set(started.id, watch);
  watch(latest.find((each) => each.id === started.id) ?? started);
  return { id: started.id, ended, element };
}

function taskStatus({ status, message }) {
  return [badge(`task: ${asText(status)}`), message && h("span.muted", {}, message)];
}

function parts(view, id) {
  const isEmpty = view.hasResult && view.blocks.length === 0 && !view.structured;
  return [
    view.arguments !== "{}" && h("code.muted.sent", {}, view.arguments),
    view.exchange?.warning && notice([view.exchange.warning], "warn"),
    view.faults.length > 0 && notice([`A fault fired: ${view.faults.join(", ")}`], "warn"),
    view.failure.length > 0 && notice(view.failure),
    view.errorData && captioned("The error's data", longText(view.errorData)),
    view.exchange?.status === "miss" && answerEditor(view.exchange.id),
    view.blocks.map(contentBlock),
    view.moreBlocks > 0 && h("p.muted", {}, `${view.moreBlocks} more blocks are in the raw JSON.`),
    view.plan.length > 0 && planSteps(view.plan, id, { startRun, followRun, runsOf }),
    view.structured &&
      h(
        "details",
        { open: view.plan.length === 0 },
        h("summary", {}, "Structured content"),
        longText(view.structured),
      ),
    isEmpty && h("p.muted", {}, "The result is empty."),
  ];
}
