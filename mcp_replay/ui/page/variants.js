// The ways in which a field's value can be given. Every value fits one of them unchanged.

import { conflicts, isSame, isWhole } from "./conflicts.js";
import { asList, asObject } from "./dom.js";
import { members, parseExact, parseNumber, plain, typeOf } from "./schema.js";

const DEEPEST = 6;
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
  const own = all
    .filter((each) => !isChoice(each))
    .flatMap((each) => variantFor(each, depth, tagsOf(each, all, root)));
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

/** The properties by which a server tells this member of a union from the others. */
function tagsOf(member, all, root) {
  const others = all.filter((each) => each !== member && each.properties);
  const isTag = (name) => {
    const part = plain(member.properties[name], root);
    const rivals = others.filter((each) => Object.hasOwn(each.properties, name));
    const differs = (each) => !isSame(plain(each.properties[name], root).default, part.default);
    if (name === member.discriminator?.propertyName || "const" in part) return true;
    return part.enum?.length === 1 || rivals.some(differs) || (part.enum && rivals.length > 0);
  };
  return others.length > 0 ? Object.keys(asObject(member.properties)).filter(isTag) : [];
}

function variantFor(schema, depth, tags) {
  const type = schema.type ?? (schema.properties && "object");
  if (type === "null") return NULL;
  if (type === "string") return TEXT;
  if (type === "integer" || type === "number") {
    const fits = type === "integer" ? isWhole : isOfType("number");
    return { label: type, editor: "box", fits, parse: parseNumber, isNumber: true };
  }
  if (depth < DEEPEST && type === "object" && schema.properties) {
    const label =
      typeof schema.title === "string" ? schema.title.slice(0, 30) : objectLabel(schema);
    return { label, editor: "object", schema, tags, fits: isOfType("object") };
  }
  if (depth < DEEPEST && type === "array" && !schema.prefixItems && !Array.isArray(schema.items))
    return { label: "list", editor: "list", schema, fits: isOfType("array") };
  if (type === "object" || type === "array")
    return { ...ANY, label: `JSON ${type}`, schema, fits: isOfType(type) };
  return type ? ANY : [ANY, TEXT];
}

function objectLabel({ properties }) {
  const entries = Object.entries(asObject(properties));
  const words = entries.map(([, part]) => part?.const ?? part?.enum?.join?.(" or "));
  const tag = words.find((each) => typeof each === "string");
  return (tag ?? `{${entries.map(([name]) => name).join(", ")}}`).slice(0, 30);
}

/** Of several that fit, the one that the value agrees with best. `earlier` wins a tie. */
export function variantOf(value, variants, root, earlier) {
  const fitting = variants.filter((each) => each !== ANY && each.fits(value));
  if (fitting.length < 2) return fitting[0] ?? ANY;
  const lacking = ({ schema }) =>
    asList(schema?.required).filter((name) => !Object.hasOwn(value, name)).length;
  const wrong = new Map(fitting.map((each) => [each, conflicts(each.schema, value, root)]));
  const order = (first, second) =>
    wrong.get(first) - wrong.get(second) ||
    (second === earlier) - (first === earlier) ||
    lacking(first) - lacking(second);
  return fitting.toSorted(order)[0];
}

/** What a new form holds for a required field. Undefined where the user has to say. */
export function startOf(given, root, depth = 0) {
  const schema = plain(given, root);
  if (schema.default !== undefined) return schema.default;
  const variants = variantsOf(given, root, depth);
  if (variants.includes(NULL)) return null;
  const [{ editor, choices, schema: own, tags }] = variants;
  if (editor === "object") return startOfObject(own, root, depth, tags);
  return editor === "list" ? [] : choices?.length === 1 ? choices[0].value : undefined;
}

export function startOfObject(schema, root, depth = 0, tags = []) {
  const starts = Object.entries(asObject(schema.properties))
    .filter(([name]) => [...asList(schema.required), ...tags].includes(name))
    .map(([name, part]) => [name, startOf(part, root, depth + 1)]);
  return Object.fromEntries(starts.filter(([, value]) => value !== undefined));
}
