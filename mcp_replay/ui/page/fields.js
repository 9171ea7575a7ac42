// The fields of a form. Each is `{ element, read, menus }`, and has a menu that says what it sends.
// `read` throws on a half-typed box, unless it is given a list to add that box to.
// `menus` gives what the menus show, since a value may not tell two members of a union apart.

import { asList, asObject, asText, fill, h, newId } from "./dom.js";
import { limits, members, plain } from "./schema.js";
import { NULL, startOf, startOfObject, UNSET, variantOf, variantsOf } from "./variants.js";
import { button, repeatable } from "./widgets.js";

const LIKE_A_CODE = /^\s*(\+|-?0\d)/; // Such as a phone number or a postcode.

/** Not the menu, where typing would choose another type. */
export function focusFirstControl(element) {
  element.querySelector("textarea, input, select:not(.variant), fieldset > button")?.focus();
}

export function objectFields(schema, given, root, depth = 0, menus = {}) {
  const listed = asObject(schema.properties);
  const fields = [...new Set([...Object.keys(listed), ...Object.keys(given)])].map((name) => {
    const own = Object.hasOwn(listed, name) ? listed[name] : schema.additionalProperties;
    const value = Object.hasOwn(given, name) ? given[name] : undefined;
    const isRequired = asList(schema.required).includes(name);
    return [name, field(name, own, value, { root, depth: depth + 1, isRequired }, menus[name])];
  });
  const elements = fields.map(([, each]) => each.element);
  return {
    element: h("div.fields", {}, elements.length > 0 ? elements : h("p.muted", {}, "No fields.")),
    read(halfTyped) {
      const read = fields.map(([name, each]) => [name, each.read(halfTyped)]);
      return Object.fromEntries(read.filter(([, part]) => part !== undefined));
    },
    menus: () => Object.fromEntries(fields.map(([name, each]) => [name, each.menus()])),
  };
}

function field(name, given, value, place, earlier) {
  const schema = plain(given, place.root);
  const variants = [
    ...variantsOf(given, place.root, place.depth),
    ...(place.isItem ? [] : [UNSET]),
  ];
  const usual = variants.find((each) => each.editor);
  // What an empty box stands for.
  const idle = place.isRequired && variants.includes(NULL) ? NULL : place.isItem ? null : UNSET;
  const label = h("label", { id: newId(), for: newId() }, name, mark(place));
  const menu = h(
    "select.variant",
    { "aria-label": "Send as", "aria-describedby": label.id, onchange: onMenu },
    variants.map((each) => h("option", {}, each.label)),
  );
  const body = h("div.editor");
  const editors = new Map();
  let current;
  let inSight = usual; // An empty box stays, though nothing is sent.
  let chosen; // In the menu. Without one, the menu follows what is typed.
  let isGiven = value !== undefined && value !== null; // Its type stays while the text allows it.

  const context = { name, schema, place, id: label.htmlFor, onEdit, menus: earlier?.inner };
  const editorOf = (variant, initial) => {
    const key = variant.editor === "box" ? "box" : variant;
    if (!editors.has(key)) editors.set(key, EDITORS[variant.editor](variant, initial, context));
    return editors.get(key);
  };

  function show(variant, initial) {
    current = variant;
    menu.selectedIndex = variants.indexOf(variant);
    if (variant.editor) inSight = variant;
    const shown = variant.editor ? variant : inSight.editor !== "object" && inSight;
    const editor = shown && editorOf(shown, variant.editor ? initial : undefined);
    if (body.firstChild !== editor.element) fill(body, editor.element);
    const isLacking = variant === UNSET && place.isRequired && chosen !== UNSET;
    editor.describe?.(
      variant.editor ? "" : variant === NULL ? "null" : defaultOf(schema),
      isLacking,
    );
  }

  function onMenu() {
    chosen = variants[menu.selectedIndex];
    if (!chosen.editor) {
      editors.clear();
      inSight = usual;
    }
    show(chosen);
  }

  /** `accepts` says whether what is typed can be sent as a variant. It is null for nothing. */
  function onEdit(accepts) {
    if (!chosen?.editor) chosen = undefined;
    isGiven &&= Boolean(accepts?.(current));
    if (!accepts) show(idle ?? current);
    else if (chosen) show(chosen);
    else if (!isGiven) show(variants.find(accepts) ?? inSight);
  }

  if (value === undefined) show(idle ? UNSET : usual);
  else show(variantOf(value, variants, place.root, variants[earlier?.shown]), value);
  const bounds = [...new Set(members(given, place.root).map(limits))].join(" ");
  const head = h("div.field-head", {}, label, h("span.type", {}, bounds), menu);
  return {
    element: h(
      "div.field",
      {},
      head,
      body,
      schema.description && h("small", {}, schema.description),
    ),
    read(halfTyped) {
      if (current.editor) return editorOf(current).read(halfTyped, current);
      return current === NULL ? null : undefined;
    },
    menus: () => ({ shown: menu.selectedIndex, inner: editors.get(current)?.menus?.() }),
  };
}

const mark = (place) =>
  place.isRequired && !place.isItem && h("span.required", { title: "required" }, " *");

/** A default is shown and not sent, so that the call is the one that a client would make. */
const defaultOf = (schema) =>
  schema.default === undefined ? "" : `default: ${asText(schema.default) || '""'}`;

const EDITORS = { box, select, object, list };

function box(first, initial, { name, id, onEdit }) {
  const element = h("textarea", { id, rows: 1, spellcheck: "false" });
  let text =
    initial === undefined ? "" : first.label === "text" ? initial : JSON.stringify(initial);
  element.value = text; // The box changes line endings, so it is read only after an edit.
  const accepts = (variant) => {
    try {
      return variant.editor === "box" && variant.fits(variant.parse(text));
    } catch {
      return false;
    }
  };
  element.addEventListener("input", () => {
    text = element.value;
    const suggests = (variant) => accepts(variant) && !(variant.isNumber && LIKE_A_CODE.test(text));
    onEdit(text ? suggests : null);
  });
  return {
    element,
    describe: (placeholder, required) => Object.assign(element, { placeholder, required }),
    read(halfTyped, variant) {
      if (accepts(variant)) return variant.parse(text);
      if (halfTyped?.push(element)) return null;
      throw new Error(`${name}: "${text.slice(0, 40)}" cannot be sent as ${variant.label}`);
    },
  };
}

function select(variant, initial, { name, id, onEdit }) {
  const { choices } = variant;
  const areWords = choices.every(({ value }) => value && typeof value === "string");
  const blank = h("option", { value: "" });
  const element = h(
    "select",
    { id, onchange: () => onEdit(element.value ? (each) => each === variant : null) },
    blank,
    choices.map(({ value, title }, place) =>
      h("option", { value: place }, title ?? (areWords ? value : JSON.stringify(value))),
    ),
  );
  const texts = choices.map(({ value }) => JSON.stringify(value));
  element.selectedIndex = texts.indexOf(JSON.stringify(initial)) + 1;
  return {
    element,
    describe: (placeholder, required) => {
      fill(blank, placeholder);
      element.required = required;
    },
    read(halfTyped) {
      if (element.value) return choices[element.value].value;
      if (halfTyped) return undefined;
      throw new Error(`${name}: choose a value`);
    },
  };
}

/** It is built only when it is chosen, since an object may hold itself. */
function object({ schema, tags }, initial, { place: { root, depth }, menus }) {
  const given = initial ?? startOfObject(schema, root, depth, tags);
  const fields = objectFields(schema, given, root, depth, menus);
  return { ...fields, element: h("fieldset", {}, fields.element) };
}

function list(variant, initial, { place, onEdit, menus }) {
  const items = new Set();
  const rows = h("div.items");
  const own = { ...place, depth: place.depth + 1, isRequired: true, isItem: true };
  const add = (content, earlier) => {
    const item = field("item", variant.schema.items, content, own, earlier);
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
  const addNew = () => {
    const row = add(startOf(variant.schema.items, place.root, own.depth));
    onEdit((each) => each === variant);
    focusFirstControl(row);
  };
  const more = repeatable(button("Add item", addNew, "quiet"));
  for (const [number, content] of asList(initial).entries()) add(content, menus?.[number]);
  return {
    element: h("fieldset", {}, rows, more),
    read: (halfTyped) =>
      [...items].map((each) => each.read(halfTyped)).filter((each) => each !== undefined),
    menus: () => [...items].map((each) => each.menus()),
  };
}
