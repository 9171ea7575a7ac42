// Written answers: an editor for the one that would fix a miss, and the list of those that are on.

import { serverNumber } from "./address.js";
import * as api from "./api.js";
import { fill, h } from "./dom.js";
import { draft, keepDraft } from "./drafts.js";
import { button, download, empty, toast } from "./widgets.js";

export function answerEditor(exchangeId, server = serverNumber) {
  const name = `answer ${exchangeId}`;
  const path = api.pathOn(server, `traffic/${exchangeId}/draft`);
  const open = async () => edit(await api.getText(path)).focus();
  const element = h("div.body", {}, h("div.actions", {}, button("Write an answer", open)));

  function edit(text) {
    const keep = () => keepDraft(name, box.value);
    const box = h("textarea.code", {
      spellcheck: "false",
      "aria-label": "Written answer",
      oninput: keep,
    });
    const problem = h("p.problem", { role: "alert" });
    box.value = text;
    const switchOn = async () => {
      try {
        await api.post("answers", box.value);
        fill(problem);
        toast("The answer is on. Make the call again.");
      } catch (error) {
        fill(problem, error.message.replace(/^line:/, "Line "));
      }
    };
    const save = () => download("answers.yaml", box.value);
    const actions = [button("Switch on", switchOn, "primary"), button("Download", save)];
    fill(element, box, problem, h("div.actions", {}, actions));
    return box;
  }

  if (draft(name)) edit(draft(name));
  return element;
}

export function answerList() {
  const list = h("div.body");
  const save = button("Download answers", async () =>
    download("answers.yaml", await api.getText("answers")),
  );
  const heading = h("div.heading", {}, h("h2", {}, "Written answers"), save);
  let seen;

  function update({ answers }) {
    if (JSON.stringify(answers) === seen) return;
    seen = JSON.stringify(answers);
    save.disabled = answers.length === 0;
    const rows = answers.map(({ id, text }) =>
      h(
        "div.step",
        {},
        h("pre.what", {}, text.slice(0, 2000)),
        button("Switch off", () => api.remove(`answers/${id}`), "plain", {
          "aria-label": "Switch off this answer",
        }),
      ),
    );
    fill(list, rows.length > 0 ? rows : empty("No answer is on", "A miss offers to write one."));
  }

  return { element: h("section.card", {}, heading, list), update };
}
