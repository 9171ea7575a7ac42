// How far a value is from a schema. It tells which member of a union a value belongs to.

import { asList, asObject } from "./dom.js";
import { members, typeOf } from "./schema.js";

const DEEPEST = 6;
const WRONG_TAG = 100;

export const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);
export const isWhole = (value) => /^-?\d+$/.test(JSON.stringify(value));

/** What is missing is no conflict, since the user may not have filled it in yet. */
export function conflicts(given, value, root, depth = 0) {
  if (depth > DEEPEST) return 0;
  return Math.min(...members(given, root).map((each) => ofMember(each, value, root, depth + 1)));
}

function ofMember(schema, value, root, depth) {
  const allowed = "const" in schema ? [schema.const] : schema.enum;
  if (allowed) return asList(allowed).some((each) => isSame(each, value)) ? 0 : WRONG_TAG;
  const type = typeOf(value);
  if (schema.type === "integer" ? !isWhole(value) : (schema.type ?? type) !== type) return 1;
  const sum = (counts) => counts.reduce((total, each) => total + each, 0);
  if (type === "array") return sum(value.map((each) => conflicts(schema.items, each, root, depth)));
  if (type !== "object") return 0;
  const { properties, additionalProperties } = schema;
  const ofProperty = ([name, part]) => {
    if (Object.hasOwn(asObject(properties), name))
      return conflicts(properties[name], part, root, depth);
    return properties ? 1 : conflicts(additionalProperties, part, root, depth);
  };
  return sum(Object.entries(value).map(ofProperty));
}
