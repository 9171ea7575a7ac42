// Reads a JSON Schema for what a form needs to know.

import { asList, asObject } from "./dom.js";

const MOST_STEPS = 20;

/** With references followed, `allOf` merged, and "or null" left out. */
export function plain(given, root, steps = 0) {
  const { $ref, allOf, anyOf, oneOf, ...own } = asObject(given);
  if (steps > MOST_STEPS) return {};
  const parts = asList(allOf).slice(0, MOST_STEPS);
  if (typeof $ref === "string" && $ref.startsWith("#")) parts.push(pointed(root, $ref));
  const choices = asList(anyOf ?? oneOf)
    .map(asObject)
    .filter((each) => each.type !== "null");
  if (choices.length > 0 && choices.every((each) => "const" in each)) {
    own.enum = choices.map((each) => each.const);
    own.enumNames = choices.map((each) => each.title);
  } else if (choices.length === 1) {
    parts.push(choices[0]);
  }
  if (Array.isArray(own.type)) {
    const types = own.type.filter((each) => each !== "null");
    own.type = types.length === 1 ? types[0] : undefined;
  }
  const resolved = parts.map((each) => plain(each, root, steps + parts.length));
  return [...resolved, own].reduce(merged, {});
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

/** A type and its bounds in a few words, as `integer, 1 to 10` or `{name, age} | string`. */
export function outline(given, root, depth = 0) {
  const schema = plain(given, root);
  const choices = asList(given?.anyOf ?? given?.oneOf);
  const inner = (part) => (depth < 2 ? outline(part, root, depth + 1) || "any" : "…");
  if (schema.enum) return "";
  if (!schema.type && choices.length > 1) return choices.slice(0, 6).map(inner).join(" | ");
  if (schema.properties) return `{${Object.keys(schema.properties).slice(0, 8).join(", ")}}`;
  if (schema.type === "object") return `{key: ${inner(schema.additionalProperties)}}`;
  const { minimum, maximum } = schema;
  const bounds = [minimum != null && `from ${minimum}`, maximum != null && `to ${maximum}`];
  return [schema.format ?? schema.type ?? asList(given?.type).join(" | "), ...bounds]
    .filter(Boolean)
    .map(String)
    .join(" ");
}

/** A whole number that a double cannot hold keeps its digits. */
export function parseExact(text) {
  return JSON.parse(text, (_, value, context) => {
    const isRounded = Number.isInteger(value) && !Number.isSafeInteger(value);
    return isRounded && context?.source ? JSON.rawJSON(context.source) : value;
  });
}
