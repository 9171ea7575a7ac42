// The ways in which a field's value can be given. Every value fits one of them unchanged.

import { asList, asObject } from "./dom.js";
import { members, parseExact, plain, typeOf } from "./schema.js";

const DEEPEST = 6;
const isSame = (first, second) => JSON.stringify(first) === JSON.stringify(second);
const isOfType = (type) => (value) => typeOf(value) === type;

export const UNSET = { label: "not set", fits: (value) => value === undefined };
export const NULL = { label: "null", fits: isOfType("null") };
const TEXT = { label: "text", editor: "box", fits: isOfType("string"), parse: (text) => text };
const ANY = { label: "JSON", editor: "box", fits: () => true, parse: parseExact };

/** Those of the schema, in its order, and then JSON, for whatever else the user wants to send. */
export function variantsOf(given, root, depth) {
  const all = members(given, root);
  const isChoice = (each) => "const" in each || Array.isArray(each.enum) || each.type === "boolean";
  const choices = all.filter(isChoice).flatMap(choicesOf);
  const own = all.filter((each) => !isChoice(each)).flatMap((each) => variantFor(each, depth));
  if (choices.some(({ value }) => value === null)) own.push(NULL);
  const listed = choices.filter(({ value }) => value !== null);
  const choice = {
    label: listed.every(({ value }) => typeof value === "boolean") ? "boolean" : "choice",
    editor: "select",
    choices: listed,
    fits: (value) => listed.some((each) => isSame(each.value, value)),
  };
  return [...new Set([...(listed.length > 0 ? [choice] : []), ...own, ANY])];
}

function choicesOf(schema) {
  if ("const" in schema) return [{ value: schema.const, title: schema.title }];
  const values = Array.isArray(schema.enum) ? schema.enum : [true, false];
  const own = values.filter((each) => !schema.type || typeOf(each) === typeFor(schema));
  return own.map((value) => ({ value, title: asList(schema.enumNames)[values.indexOf(value)] }));
}

const typeFor = ({ type }) => (type === "integer" ? "number" : type);

function variantFor(schema, depth) {
  const type = schema.type ?? (schema.properties && "object");
  if (type === "null") return NULL;
  if (type === "string") return TEXT;
  if (type === "integer" || type === "number")
    return { label: type, editor: "box", fits: isOfType("number"), parse: parseExact };
  if (depth < DEEPEST && type === "object" && schema.properties) {
    const label =
      typeof schema.title === "string" ? schema.title.slice(0, 30) : objectLabel(schema);
    const fits = isOfType("object");
    return { label, editor: "object", schema, fits, suits: (value) => suits(schema, value) };
  }
  if (depth < DEEPEST && type === "array" && !schema.prefixItems && !Array.isArray(schema.items))
    return { label: "list", editor: "list", schema, fits: isOfType("array") };
  return type ? ANY : [ANY, TEXT];
}

function objectLabel({ properties }) {
  const entries = Object.entries(asObject(properties));
  const tag = entries.find(([, part]) => typeof part?.const === "string");
  return (tag?.[1].const ?? `{${entries.map(([name]) => name).join(", ")}}`).slice(0, 30);
}

/** Tells apart the members of a union of objects. */
function suits(schema, value) {
  const isTagged = ([name, part]) =>
    !("const" in asObject(part)) || isSame(part.const, value[name]);
  const hasRequired = asList(schema.required).every((name) => Object.hasOwn(value, name));
  return hasRequired && Object.entries(asObject(schema.properties)).every(isTagged);
}

export function variantOf(value, variants) {
  const fitting = variants.filter((each) => each !== ANY && each.fits(value));
  return fitting.find((each) => each.suits?.(value)) ?? fitting[0] ?? ANY;
}

/** What a new form holds for a required field. Undefined where the user has to say. */
export function startOf(given, root, depth = 0) {
  const schema = plain(given, root);
  if (schema.default !== undefined) return schema.default;
  const variants = variantsOf(given, root, depth);
  if (variants.includes(NULL)) return null;
  const [{ editor, choices, schema: own }] = variants;
  if (editor === "object") return startOfObject(own, root, depth);
  return editor === "list" ? [] : choices?.length === 1 ? choices[0].value : undefined;
}

export function startOfObject(schema, root, depth = 0) {
  const starts = Object.entries(asObject(schema.properties))
    .filter(([name]) => asList(schema.required).includes(name))
    .map(([name, part]) => [name, startOf(part, root, depth + 1)]);
  return Object.fromEntries(starts.filter(([, value]) => value !== undefined));
}
