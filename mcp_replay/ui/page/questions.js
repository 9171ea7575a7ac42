// The server's questions and the request for a token, as a dialog.

import * as api from "./api.js";
import { contentBlock } from "./content.js";
import { asList, asObject, fill, h } from "./dom.js";
import { draft, keepDraft } from "./drafts.js";
import { focusFirstControl } from "./fields.js";
import { schemaForm, submitOnEnter } from "./form.js";
import { parseExact } from "./schema.js";
import { attempt, button, captioned, labelled, longText, toast } from "./widgets.js";

const dialog = h("dialog", { "aria-labelledby": "question" });
let shownId;
let isAnswered = false;

/** A cassette holds only the answers that were recorded, so they are filled in. */
export function expectAnswers(json) {
  keepDraft("expected answers", parseExact(json ?? "[]"));
}

export function updateQuestions({ questions: [question] }) {
  if (question?.id === shownId) return;
  if (dialog.open && !isAnswered) toast("The server no longer waits for that answer.", true);
  shownId = question?.id;
  isAnswered = false;
  dialog.close();
  if (!question) return;
  const answer = (given) => {
    isAnswered = true;
    return api.post(`questions/${question.id}`, given);
  };
  const name = `question ${question.id}`;
  if (!draft(name)) {
    const [next, ...rest] = asList(draft("expected answers"));
    keepDraft(name, { recorded: asObject(next?.content) });
    keepDraft("expected answers", rest);
  }
  const { recorded = {}, typed } = draft(name) ?? {};
  const asked = ASKERS[question.kind](asObject(parseExact(question.params)), recorded, typed);
  const { title, content, read, accept } = asked;
  const keep = () => keepDraft(name, { recorded, typed: asked.kept?.() });
  const problem = h("p.problem", { role: "alert" });
  const submit = async () => {
    try {
      await answer(read());
    } catch (error) {
      fill(problem, error.message);
    }
  };
  const actions = [
    button("Cancel", () => answer({ action: "cancel" }), "quiet"),
    question.kind === "form" && button("Decline", () => answer({ action: "decline" })),
    h("button.primary", { type: "submit" }, accept),
  ];
  fill(
    dialog,
    h(
      "form",
      { onsubmit: attempt(submit), onkeydown: submitOnEnter, oninput: keep, onchange: keep },
      h("h2", { id: "question" }, title),
      content,
      problem,
      h("div.actions", {}, actions),
    ),
  );
  dialog.oncancel = attempt(() => answer({ action: "cancel" }));
  document.body.append(dialog);
  dialog.showModal();
  focusFirstControl(dialog);
}

const ASKERS = {
  form(params, recorded, typed) {
    const message = h("p.description", {}, params.message);
    if (params.mode === "url") {
      const isWeb = /^https?:\/\//i.test(params.url);
      const link = isWeb
        ? h("a", { href: params.url, target: "_blank", rel: "noopener noreferrer" }, params.url)
        : params.url;
      return {
        title: "The server asks you to open a link",
        content: [message, h("p.description", {}, link)],
        read: () => ({ action: "accept" }),
        accept: "Done",
      };
    }
    const schema = asObject(params.requestedSchema);
    const defaults = Object.entries(asObject(schema.properties)).map(([name, field]) => [
      name,
      field?.default,
    ]);
    const text = JSON.stringify({ ...Object.fromEntries(defaults), ...recorded });
    const form = schemaForm(schema, typed ?? { text });
    return {
      title: "The server asks",
      content: [message, form.element],
      read: () => ({ action: "accept", content: parseExact(form.text()) }),
      kept: form.kept,
      accept: "Accept",
    };
  },

  sampling(params, recorded, typed) {
    const reply = h("textarea", { rows: 1, required: true }, typed ?? recorded.text);
    const messages = asList(params.messages)
      .map(asObject)
      .flatMap(({ role, content }) =>
        [content].flat().map((block) => contentBlock({ ...asObject(block), role })),
      );
    const system =
      typeof params.systemPrompt === "string" && captioned("system", longText(params.systemPrompt));
    return {
      title: "The server asks for a model's reply",
      content: [system, messages, labelled("Reply", reply)],
      read: () => ({ text: reply.value }),
      kept: () => reply.value,
      accept: "Send",
    };
  },

  token(params) {
    const token = h("input", { type: "password", required: true, autocomplete: "off" });
    const why = h("p.description", {}, `The server needs a token, and ${params.why}.`);
    return {
      title: "Sign in",
      content: [
        why,
        labelled(
          "Bearer token",
          token,
          "It is stored as by mcp-replay login, and never sent back to this page.",
        ),
      ],
      read: () => ({ text: token.value }),
      accept: "Sign in",
    };
  },
};
