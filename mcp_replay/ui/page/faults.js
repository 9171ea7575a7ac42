// The Faults view: the rules that are on, and a form for another.

import { serverNumber } from "./address.js";
import { answerList } from "./answers.js";
import * as api from "./api.js";
import { asText, fill, h } from "./dom.js";
import { parseExact } from "./schema.js";
import { attempt, badge, button, copyButton, download, empty, labelled, toast } from "./widgets.js";

const CLASS_TONES = { harmless: "good", failure: "warn", violation: "bad" };

export function faultsView(setup, onCount) {
  if (!setup.kinds) {
    const element = empty(
      "No faults while recording",
      "A client's retries would end up in the cassette. Use serve or proxy with --ui.",
    );
    return { element, update() {} };
  }
  const tools = h("datalist", { id: "tools" });
  const answers = answerList();
  const active = h("div.body");
  const save = button("Download scenario", async () =>
    download("scenario.yaml", await api.getText("scenario")),
  );
  const copy = copyButton(() => api.getText("scenario/command"));
  const heading = h("div.heading", {}, h("h2", {}, "Switched on"), copy, save);
  const card = h("section.card", { tabindex: -1 }, heading, active);
  const element = h(
    "div.faults",
    {},
    ruleForm(setup.kinds, tools, setup.servers[serverNumber]),
    h("div.cards", {}, card, answers.element),
  );
  let seen;
  let seenTools;

  function update(state) {
    const { rules } = state;
    answers.update(state);
    if (`${state.tools}` !== seenTools) {
      seenTools = `${state.tools}`;
      fill(
        tools,
        state.tools.map((value) => h("option", { value })),
      );
    }
    save.disabled = copy.disabled = !state.hasScenario;
    if (JSON.stringify(rules) === seen) return;
    seen = JSON.stringify(rules);
    const focused = active.contains(document.activeElement) && document.activeElement.value;
    fill(
      active,
      rules.length > 0
        ? rules.map(ruleRow)
        : empty("No fault is on", "Switch one on, make a call, and find it marked in Traffic."),
    );
    // Not another rule's button, which a second Enter would press.
    if (focused) (active.querySelector(`[value="${focused}"]`) ?? card).focus();
    onCount(rules.length);
  }

  return { element, update };
}

function ruleRow({ key, rule: { kind, when, ...settings }, fired, objection }) {
  const facts = Object.entries({ ...when, ...settings }).map(
    ([name, value]) => `${name}: ${[value].flat().map(asText).join(", ")}`,
  );
  const off = button("Switch off", () => api.remove(`faults/${key}`), "plain", {
    "aria-label": `Switch off ${kind}`,
    value: key,
  });
  return h(
    "div.step",
    {},
    h(
      "div.what",
      {},
      h(
        "div.heading",
        {},
        h("strong.name", {}, kind),
        badge(fired > 0 ? `fired ${fired}×` : "not fired yet", fired > 0 ? "warn" : "neutral"),
      ),
      h("code.muted", {}, facts.join(" · ") || "every time"),
      objection && h("p.problem", {}, `It does not apply: ${objection}`),
    ),
    off,
  );
}

function ruleForm(kinds, tools, server) {
  const families = [...new Set(kinds.map((each) => each.family))];
  const optionsOf = (family) =>
    kinds
      .filter((each) => each.family === family)
      .map((each) => h("option", { selected: each.kind === "delay" }, each.kind));
  const picker = h(
    "select",
    { onchange: draw },
    families.map((label) => h("optgroup", { label }, optionsOf(label))),
  );
  const tool = h("input", { list: tools.id, placeholder: "every tool", autocomplete: "off" });
  const times = h("input", { type: "number", min: 1, placeholder: "every time" });
  const about = h("p.description");
  const fields = h("div.fields");
  const problem = h("p.problem", { role: "alert" });
  let kind;
  let controls;

  function draw() {
    kind = kinds.find((each) => each.kind === picker.value);
    controls = kind.settings.map((setting) => [setting, controlFor(setting)]);
    fill(
      about,
      badge(kind.class, CLASS_TONES[kind.class]),
      " ",
      kind.description.split("`").map((part, place) => (place % 2 ? h("code", {}, part) : part)),
    );
    const target = kind.takesTool
      ? labelled("tool", tool, "A name, or a glob.")
      : h("p.muted", {}, `It hits ${kind.methods.join(", ")}.`);
    fill(
      fields,
      target,
      labelled("times", times, "Fire at most this often."),
      controls.map(([setting, control]) =>
        labelled(setting.name, control, setting.description.replaceAll("`", "")),
      ),
    );
    fill(problem);
  }

  async function switchOn() {
    const when = {
      tool: (kind.takesTool && tool.value.trim()) || undefined,
      times: times.value || undefined,
    };
    try {
      const given = controls.filter(([, control]) => control.value.trim());
      const settings = given.map(([{ name, takesJson }, { value }]) => [
        name,
        takesJson ? parseExact(value) : value,
      ]);
      await api.post("faults", { kind: kind.kind, when, ...Object.fromEntries(settings) });
      fill(problem);
      toast(`${kind.kind} is on`);
    } catch (error) {
      fill(problem, error.message);
    }
  }

  draw();
  return h(
    "form.card",
    { onsubmit: attempt(switchOn) },
    h("h2", {}, server ? `Add a fault to ${server}` : "Add a fault"),
    server && h("p.muted", {}, "For another server, choose it in the header."),
    labelled("kind", picker),
    about,
    fields,
    tools,
    problem,
    h("div.actions", {}, h("button.primary", { type: "submit" }, "Switch on")),
  );
}

function controlFor({ choices, default: usual, takesJson }) {
  const placeholder = usual ? `default: ${usual.replaceAll("`", "")}` : takesJson ? "JSON" : "";
  if (choices.length === 0) return h("input", { placeholder, autocomplete: "off" });
  return h(
    "select",
    {},
    h("option", { value: "" }, placeholder || "(not set)"),
    choices.map((each) => h("option", {}, each)),
  );
}
