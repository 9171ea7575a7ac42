// A form from a JSON Schema, with a raw JSON view of the same value.

import { fill, h } from "./dom.js";
import { objectFields } from "./fields.js";
import { parseExact, plain, typeOf } from "./schema.js";
import { startOfObject } from "./variants.js";
import { button } from "./widgets.js";

/** It starts as `kept()` left it, or else with the defaults of the required fields. */
export function schemaForm(given, start = {}) {
  const schema = plain(given, given);
  const body = h("div");
  const raw = h("textarea.code", { rows: 6, spellcheck: "false", "aria-label": "Raw JSON" });
  let fields;
  let { menus } = start;

  const text = () => (fields ? JSON.stringify(fields.read(), null, 2) : raw.value);

  function show(json, asRaw) {
    menus = fields?.menus() ?? menus;
    fields = asRaw ? undefined : objectFields(schema, parsed(json), given, 0, menus);
    raw.value = json;
    fill(body, asRaw ? raw : fields.element);
    asForm.setAttribute("aria-pressed", !asRaw);
    asJson.setAttribute("aria-pressed", asRaw);
  }

  const asForm = button("Form", () => show(text(), false), "segment");
  const asJson = button("JSON", () => show(text(), true), "segment");
  const boxes = () => [...body.querySelectorAll("textarea")];

  function kept() {
    if (!fields) return { text: raw.value, isRaw: true, menus };
    const halfTyped = [];
    const text = JSON.stringify(fields.read(halfTyped));
    const typed = boxes().map((each) => (halfTyped.includes(each) ? each.value : null));
    return { text, isRaw: false, boxes: typed, menus: fields.menus() };
  }

  const isUnion = !schema.properties && Boolean(schema.anyOf ?? schema.oneOf); // It has no form.
  show(start.text ?? JSON.stringify(startOfObject(schema, given)), start.isRaw ?? isUnion);
  for (const [place, box] of start.boxes?.length === boxes().length ? boxes().entries() : []) {
    if (start.boxes[place] === null) continue;
    box.value = start.boxes[place];
    box.dispatchEvent(new Event("input"));
  }
  return {
    element: body,
    switcher: h("div.segments", { role: "group", "aria-label": "View" }, asForm, asJson),
    text,
    kept,
    set: (json) => show(json, !fields),
  };
}

function parsed(json) {
  let value;
  try {
    value = parseExact(json);
  } catch (error) {
    throw new Error(`Not valid JSON: ${error.message}`);
  }
  if (typeOf(value) !== "object") throw new Error("The arguments must be a JSON object");
  return value;
}

/** Enter sends the form from a one-line box too. Shift+Enter begins a new line. */
export function submitOnEnter(event) {
  const isBox = event.target.matches("textarea");
  const isSending = event.target.rows === 1 || event.ctrlKey || event.metaKey;
  if (event.key === "Enter" && isBox && isSending && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    if (!event.repeat) event.currentTarget.requestSubmit();
  }
}
