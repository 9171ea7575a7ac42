// What a server offers, with each kind in one shape.

import { publicName } from "./address.js";
import { asList, asObject, asText, percentDecoded } from "./dom.js";
import { parseExact } from "./schema.js";

const VARIABLES = /\{([+#./;?&]?)([^}]+)\}/g;

export const GROUPS = [
  {
    list: "tools/list",
    title: "Tools",
    method: "tools/call",
    verb: "Call",
    key: "name",
    schemaOf: (tool) => asObject(tool.inputSchema),
  },
  {
    list: "prompts/list",
    title: "Prompts",
    method: "prompts/get",
    verb: "Get",
    key: "name",
    schemaOf: (prompt) => textSchema(asList(prompt.arguments).map(asObject)),
  },
  {
    list: "resources/list",
    title: "Resources",
    method: "resources/read",
    verb: "Read",
    key: "uri",
    schemaOf: () => null,
  },
  {
    list: "resources/templates/list",
    title: "Templates",
    method: "resources/read",
    verb: "Read",
    key: "uriTemplate",
    schemaOf: (template) => textSchema(variablesOf(asText(template.uriTemplate))),
  },
];

export function itemsOf(group, listed) {
  return listed.map((each) => ({
    group,
    listed: each,
    name: asText(each[group.key]),
    key: `${group.title.toLowerCase()}.${publicName(asText(each[group.key]))}`,
    isTemplate: group.key === "uriTemplate",
  }));
}

/** Adds what was called in a cassette but is in none of its lists. */
export function withRecorded(items, recorded) {
  const listed = new Set(items.map((each) => `${each.group.method} ${each.name}`));
  const templates = items.filter((each) => each.isTemplate);
  const added = [];
  for (const call of asList(recorded)) {
    const name = `${call.method} ${call.target}`;
    if (listed.has(name) || templates.some((each) => recordedFor(each, [call]).length > 0))
      continue;
    const group = GROUPS.find((each) => each.method === call.method);
    listed.add(name);
    added.push(...itemsOf(group, [{ [group.key]: call.target }]));
  }
  return [...items, ...added];
}

/** The call that a form's value means. */
export function callOf(item, json) {
  const { method } = item.group;
  if (item.isTemplate) return { method, target: expanded(item.name, asObject(parseExact(json))) };
  return { method, target: item.name, arguments: json };
}

/** The cassette's calls of this item, each with the form's value for it. */
export function recordedFor(item, recorded) {
  const calls = asList(recorded).filter((each) => each.method === item.group.method);
  if (!item.isTemplate) return calls.filter((each) => each.target === item.name);
  const names = variablesOf(item.name).map((each) => each.name);
  const literals = item.name.split(/\{[^}]+\}/).map((each) => each.replace(/\W/g, "\\$&"));
  if (literals.length !== names.length + 1) return [];
  const pattern = new RegExp(`^${literals.join("([^/]+)")}$`);
  return calls.flatMap((call) => {
    const found = pattern.exec(call.target);
    const values =
      found &&
      Object.fromEntries(names.map((name, place) => [name, percentDecoded(found[place + 1])]));
    return values && expanded(item.name, values) === call.target
      ? [{ ...call, arguments: JSON.stringify(values) }]
      : [];
  });
}

function textSchema(parameters) {
  return {
    properties: Object.fromEntries(
      parameters.map(({ name, description }) => [name, { type: "string", description }]),
    ),
    required: parameters.filter((each) => each.required).map((each) => each.name),
  };
}

function variablesOf(template) {
  return [...template.matchAll(VARIABLES)].flatMap(([, operator, list]) =>
    namesIn(list).map((name) => ({ name, required: ["", "+"].includes(operator) })),
  );
}

function namesIn(list) {
  return list.split(",").map((each) => each.replace(/\*$|:\d+$/, ""));
}

const encodeReserved = (text) => encodeURI(text).replace(/%25([0-9a-f]{2})/gi, "%$1");

/** RFC 6570, for values that are text. */
function expanded(template, values) {
  return template.replace(VARIABLES, (_, operator, list) => {
    const encode = operator === "+" || operator === "#" ? encodeReserved : encodeURIComponent;
    const isNamed = [";", "?", "&"].includes(operator);
    const given = namesIn(list).filter((name) => values[name] != null);
    const parts = given.map((name) => (isNamed ? `${name}=` : "") + encode(asText(values[name])));
    const separator = { "": ",", "+": ",", "#": ",", "?": "&" }[operator] ?? operator;
    return parts.length > 0 ? operator.replace("+", "") + parts.join(separator) : "";
  });
}
