// The controls of a form. Each is `{ element, read }`, and reads as undefined when left empty.

import { asList, asObject, asText, fill, h } from "./dom.js";
import { outline, parseExact, plain } from "./schema.js";
import { button, labelled } from "./widgets.js";

const DEEPEST = 6;

export function objectFields(schema, value, root, depth = 0) {
  const given = asObject(value);
  const properties = Object.entries(asObject(schema.properties));
  const fields = properties.map(([name, part]) => {
    const own = Object.hasOwn(given, name) ? given[name] : undefined;
    const isRequired = asList(schema.required).includes(name);
    return [name, field(name, part, own, { root, depth: depth + 1, isRequired })];
  });
  const unknown = Object.entries(given).filter(
    ([name]) => !fields.some(([known]) => known === name),
  );
  return {
    element: h(
      "div.fields",
      {},
      fields.map(([, each]) => each.element),
    ),
    read() {
      const read = fields.map(([name, each]) => [name, each.read()]);
      return Object.fromEntries([...read.filter(([, part]) => part !== undefined), ...unknown]);
    },
  };
}

function field(name, given, value, place) {
  const schema = plain(given, place.root);
  const label = [name, place.isRequired && h("span.required", { title: "required" }, " *")];
  const isNested = place.depth < DEEPEST && !schema.enum && value !== null;
  if (isNested && schema.type === "object" && schema.properties)
    return group(label, schema, value, place);
  if (isNested && schema.type === "array" && !schema.prefixItems)
    return list(label, schema, value, place);
  const { control, read } = scalar(name, schema, value, place.isRequired);
  return {
    element: labelled(
      [label, h("span.type", {}, outline(given, place.root))],
      control,
      schema.description,
    ),
    read,
  };
}

function framed(label, schema, ...content) {
  return h(
    "fieldset",
    {},
    h("legend", {}, label),
    schema.description && h("small", {}, schema.description),
    content,
  );
}

/** An optional object is built only on request, since it may hold itself. */
function group(label, schema, value, place) {
  const body = h("div");
  let inner;
  const show = (shown) => {
    inner = shown === undefined ? undefined : objectFields(schema, shown, place.root, place.depth);
    const toggle = button(
      inner ? "Leave out" : "Set",
      () => {
        show(inner ? undefined : asObject(schema.default));
        body.querySelector("input, select, textarea, button")?.focus();
      },
      "quiet",
    );
    fill(body, inner?.element, !place.isRequired && toggle);
  };
  show(value ?? (place.isRequired ? asObject(schema.default) : undefined));
  return { element: framed(label, schema, body), read: () => inner?.read() };
}

function list(label, schema, value, place) {
  const items = new Set();
  const rows = h("div.items");
  const add = (content) => {
    const item = field("item", schema.items, content, {
      ...place,
      depth: place.depth + 1,
      isRequired: true,
    });
    const drop = () => {
      items.delete(item);
      row.remove();
      more.focus();
    };
    const row = h("div.item", {}, item.element, button("Remove", drop, "quiet"));
    items.add(item);
    rows.append(row);
    return row;
  };
  const more = button(
    "Add item",
    () => add().querySelector("input, select, textarea")?.focus(),
    "quiet",
  );
  const initial = value ?? schema.default;
  for (const content of asList(initial)) add(content);
  const read = () => {
    const content = [...items].map((each) => each.read());
    const isUsual = JSON.stringify(content) === JSON.stringify(schema.default ?? []);
    return isUsual && !place.isRequired && value === undefined ? undefined : content;
  };
  return {
    element: framed(label, schema, rows, more),
    read,
  };
}

/** A default is shown and not sent, so that the call is the one that a client would make. */
function scalar(name, schema, value, isRequired) {
  const initial = value === undefined && isRequired ? schema.default : value;
  const usual = schema.default === undefined ? null : `default: ${asText(schema.default)}`;
  const choices = Array.isArray(schema.enum)
    ? schema.enum
    : schema.type === "boolean" && [true, false];
  if (
    choices &&
    (initial === undefined ||
      choices.some((each) => JSON.stringify(each) === JSON.stringify(initial)))
  ) {
    return choice(choices, schema, initial, usual, isRequired);
  }
  const attributes = { rows: 1, placeholder: usual, spellcheck: "false" };
  if (schema.type === "string" && (initial === undefined || typeof initial === "string")) {
    const control = h("textarea", attributes, initial);
    const isSent = () => control.value || isRequired || initial === "";
    return { control, read: () => (isSent() ? control.value : undefined) };
  }
  const isNumber = schema.type === "integer" || schema.type === "number";
  const control = h(isNumber ? "input" : "textarea.code", {
    ...attributes,
    required: isRequired,
    placeholder: usual ?? (isNumber ? schema.type : "JSON, or text"),
  });
  control.value = initial === undefined ? "" : JSON.stringify(initial);
  return { control, read: () => typed(name, control.value.trim(), schema) };
}

function choice(choices, schema, initial, usual, isRequired) {
  const areWords = choices.every((each) => each && typeof each === "string");
  const options = choices.map((each, place) => {
    const selected = initial !== undefined && JSON.stringify(each) === JSON.stringify(initial);
    return h(
      "option",
      { value: place, selected },
      asList(schema.enumNames)[place] ?? (areWords ? each : JSON.stringify(each)),
    );
  });
  const control = h(
    "select",
    { required: isRequired },
    h("option", { value: "" }, usual ?? "(not set)"),
    options,
  );
  return { control, read: () => (control.value === "" ? undefined : choices[control.value]) };
}

function typed(name, text, { type, minimum, maximum }) {
  if (text === "") return undefined;
  if (Number(text) < minimum) throw new Error(`${name} must be at least ${asText(minimum)}`);
  if (Number(text) > maximum) throw new Error(`${name} must be at most ${asText(maximum)}`);
  try {
    return parseExact(text);
  } catch {
    if (type === undefined) return text;
    throw new Error(`${name}: "${text.slice(0, 40)}" is not of the type ${asText(type)}`);
  }
}
