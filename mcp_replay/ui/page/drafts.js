// What the user has typed, which this tab keeps across a reload. It never enters the address.

import { serverNumber, token } from "./address.js";
import { parseExact } from "./schema.js";

const keyOf = (name, server) => `${token.slice(0, 6)} ${server} ${name}`;

export function draft(name) {
  return parseExact(sessionStorage.getItem(keyOf(name, serverNumber)));
}

export function keepDraft(name, value, server = serverNumber) {
  try {
    sessionStorage.setItem(keyOf(name, server), JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(keyOf(name, server)); // It is too large, and the old one is wrong.
  }
}
