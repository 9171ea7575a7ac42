// JSON to and from the program, with whole numbers of any size.

function parse(text) {
  const isLarge = (value, source) => !Number.isSafeInteger(value) && /^-?\d+$/.test(source);
  return JSON.parse(text, (_, value, { source }) =>
    isLarge(value, source) ? BigInt(source) : value,
  );
}

function stringify(content) {
  return JSON.stringify(content, (_, value) =>
    typeof value === "bigint" ? JSON.rawJSON(String(value)) : value,
  );
}

/** Where a value holds what JSON would drop or change, such as a RegExp. Null if nowhere. */
function placeOfNonJson(value, place) {
  if (value === null || ["string", "boolean", "bigint"].includes(typeof value)) return null;
  if (Number.isFinite(value) || value?.toJSON) return null;
  if (typeof value !== "object") return place;
  // Not compared with `Object.prototype`, since jest has one for each file.
  const parent = Object.getPrototypeOf(value);
  if (!Array.isArray(value) && parent && Object.getPrototypeOf(parent)) return place;
  const places = Object.entries(value).map(([key, each]) =>
    placeOfNonJson(each, `${place}.${key}`),
  );
  return places.find(Boolean) ?? null;
}

module.exports = { parse, placeOfNonJson, stringify };
