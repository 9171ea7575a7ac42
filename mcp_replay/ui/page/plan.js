// The steps that a tool has returned, each of which can be run.

import * as api from "./api.js";
import { fill, h } from "./dom.js";
import { badge, button, copyButton } from "./widgets.js";

/** A step's runs are filed under the plan's own run, so that a reload finds them. */
export function planSteps(steps, planId, { startRun, followRun, runsOf }) {
  const done = new Set();
  const running = new Map();
  const isRunnable = (step) => step.status === "planned";
  const callOf = (step) => ({ method: "tools/call", target: step.tool, arguments: step.arguments });
  const itemOf = (step) => `plan.${planId}.${step.id}`;
  const outcomes = new Map(steps.map((step) => [step, h("div")]));

  async function follow(step, starting) {
    try {
      const started = await starting;
      fill(outcomes.get(step), started.element);
      if ((await started.ended) === "done") done.add(step.id);
      return done.has(step.id);
    } finally {
      running.delete(step);
    }
  }

  /** A step that is running is not sent again. */
  function run(step, start = () => startRun({ ...callOf(step), item: itemOf(step) })) {
    if (!running.has(step)) running.set(step, follow(step, start()));
    return running.get(step);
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

  for (const step of steps) {
    const last = runsOf(itemOf(step)).at(-1);
    if (last) run(step, () => followRun(last));
  }
  const all = button("Run all steps", runAll);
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
            button("Run", () => run(step), "plain", { "aria-label": `Run ${step.id}` }),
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
