// Reads a JSON Schema for what a form needs to know.

import { asList, asObject, asText } from "./dom.js";

const MOST_STEPS = 20;
const MOST_MEMBERS = 300;

/** With references followed and `allOf` merged. */
export function plain(given, root, steps = 0) {
  const { $ref, allOf, ...own } = asObject(given);
  if (steps > MOST_STEPS) return {};
  const parts = asList(allOf).slice(0, MOST_STEPS);
  if (typeof $ref === "string" && $ref.startsWith("#")) parts.push(pointed(root, $ref));
  const resolved = parts.map((each) => plain(each, root, steps + parts.length));
  return [...resolved, own].reduce(merged, {});
}

/** One schema for each member of a union, and for each type in a list of types. */
export function members(given, root, steps = 0) {
  const { anyOf, oneOf, ...own } = plain(given, root);
  const choices = asList(anyOf ?? oneOf).slice(0, MOST_MEMBERS);
  if (choices.length > 0 && steps < 3)
    return choices.flatMap((each) => members(each, root, steps + 1)).map((e) => merged(own, e));
  return Array.isArray(own.type) ? own.type.map((type) => ({ ...own, type })) : [own];
}

function merged(first, second) {
  const both = { ...first, ...second };
  if (first.properties && second.properties)
    both.properties = { ...first.properties, ...second.properties };
  both.required = [...asList(first.required), ...asList(second.required)];
  return both;
}

function pointed(root, reference) {
  const names = reference.split("/").slice(1);
  return names.reduce(
    (part, name) => part?.[name.replaceAll("~1", "/").replaceAll("~0", "~")],
    root,
  );
}

/** The format and bounds of a value in a few words, as `from 1 to 10`. */
export function limits(schema) {
  const [least, most] = [schema.minimum, schema.maximum].map(asText);
  const isTelling = (bound) => Math.abs(Number.parseFloat(bound)) < Number.MAX_SAFE_INTEGER;
  return [schema.format, isTelling(least) && `from ${least}`, isTelling(most) && `to ${most}`]
    .filter(Boolean)
    .map(asText)
    .join(" ");
}

/** A number keeps its digits, also where a double would not. */
export function parseExact(text) {
  return JSON.parse(text, (_, value, context) => {
    const isChanged = typeof value === "number" && context && String(value) !== context.source;
    return isChanged ? JSON.rawJSON(context.source) : value;
  });
}

/** Also as people type one: `.5`, `5.`, `+5` or `05`. */
export function parseNumber(text) {
  const found = /^(?:\+|(-))?(?=\.?\d)0*(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i.exec(text.trim());
  if (!found) throw new SyntaxError("not a number");
  const [, sign = "", whole, fraction, exponent = ""] = found;
  return parseExact(`${sign}${whole || 0}${fraction ? `.${fraction}` : ""}${exponent}`);
}

export function typeOf(value) {
  if (JSON.isRawJSON(value)) return "number";
  return value === null ? "null" : Array.isArray(value) ? "array" : typeof value;
}
