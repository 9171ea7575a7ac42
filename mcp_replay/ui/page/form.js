// A form from a JSON Schema, with a raw JSON view of the same value.

import { asObject, fill, h } from "./dom.js";
import { objectFields } from "./fields.js";
import { parseExact, plain } from "./schema.js";
import { button } from "./widgets.js";

export function schemaForm(given, initialText = "{}") {
  const schema = plain(given, given);
  const body = h("div");
  const raw = h("textarea.code", { rows: 6, spellcheck: "false", "aria-label": "Raw JSON" });
  let fields;

  const text = () => (fields ? JSON.stringify(fields.read(), null, 2) : raw.value);

  function show(json, asRaw) {
    raw.value = json;
    fields = asRaw ? undefined : objectFields(schema, parsed(json), given);
    const isBare = Object.keys(asObject(schema.properties)).length === 0;
    fill(body, asRaw ? raw : isBare ? h("p.muted", {}, "No arguments.") : fields.element);
    asForm.setAttribute("aria-pressed", !asRaw);
    asJson.setAttribute("aria-pressed", asRaw);
  }

  const asForm = button("Form", () => show(text(), false), "segment");
  const asJson = button("JSON", () => show(text(), true), "segment");
  show(initialText, false);
  return {
    element: body,
    switcher: h("div.segments", { role: "group", "aria-label": "View" }, asForm, asJson),
    text,
    set: (json) => show(json, !fields),
  };
}

function parsed(json) {
  try {
    return parseExact(json);
  } catch (error) {
    throw new Error(`Not valid JSON: ${error.message}`);
  }
}

/** Enter sends the form from a one-line box too. Shift+Enter begins a new line. */
export function submitOnEnter(event) {
  const isBox = event.target.matches("textarea");
  const isSending = event.target.rows === 1 || event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && isBox && isSending && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    event.currentTarget.requestSubmit();
  }
}
