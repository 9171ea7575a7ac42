// The steps that a tool has returned, each of which can be run.

import * as api from "./api.js";
import { fill, h } from "./dom.js";
import { badge, button, copyButton, guarded } from "./widgets.js";

export function planSteps(steps, startRun) {
  const done = new Set();
  const isRunnable = (step) => step.status === "planned";
  const callOf = (step) => ({ method: "tools/call", target: step.tool, arguments: step.arguments });
  const outcomes = new Map(steps.map((step) => [step, h("div")]));

  async function run(step) {
    const started = await startRun(callOf(step));
    fill(outcomes.get(step), started.element);
    const isDone = (await started.ended) === "done";
    if (isDone) done.add(step.id);
    return isDone;
  }

  async function runAll() {
    const isReady = (step) =>
      isRunnable(step) && !done.has(step.id) && step.needs.every((id) => done.has(id));
    all.disabled = true;
    try {
      let step = steps.find(isReady);
      while (step && (await run(step))) step = steps.find(isReady);
    } finally {
      all.disabled = false;
    }
  }

  const all = guarded(button("Run all steps", runAll));
  const rows = steps.map((step) =>
    h(
      "li",
      {},
      h(
        "div.step",
        {},
        h(
          "div.what",
          {},
          h(
            "div.heading",
            {},
            h("strong", {}, step.id),
            step.tool && h("code", {}, step.tool),
            isRunnable(step) && !step.isReadOnly && badge("may write", "warn"),
            step.status === "left" && badge("left to you"),
            step.needs.length > 0 && h("span.muted", {}, `after ${step.needs.join(", ")}`),
          ),
          (step.reason || step.arguments !== "{}") &&
            h("code.muted", {}, step.reason ?? step.arguments.slice(0, 2000)),
        ),
        step.tool &&
          step.status !== "failed" && [
            copyButton(() => api.postForText("command", callOf(step)), "Copy", {
              title: "Copy as command",
            }),
            guarded(button("Run", () => run(step), "plain", { "aria-label": `Run ${step.id}` })),
          ],
      ),
      outcomes.get(step),
    ),
  );
  return h(
    "div.plan",
    {},
    h("div.heading", {}, h("h4", {}, "Plan"), steps.some(isRunnable) && all),
    h("ol", {}, rows),
  );
}
