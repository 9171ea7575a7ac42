// Which exchanges fit the words in the filter.

import * as api from "./api.js";
import { sources } from "./exchange.js";

const QUALIFIED = /^(take|session|server):/;
// Many messages hold these by chance, as "token" holds "ok".
const MARKS = "running open ok error miss spoiled cancelled redirected sent received fault".split(
  " ",
);

export async function filterRows({ rows, path }, filter) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean);
  const all = [...rows.values()];
  const isMark = (word) => MARKS.includes(word) || Object.hasOwn(sources, word);
  const isExact = (word) => QUALIFIED.test(word) || isMark(word);
  const texts = words.filter((word) => !isExact(word));
  const found = await searchMessages(all, texts, path);
  const fits = (row) => (word) =>
    isExact(word)
      ? marksOf(row).includes(word) || wordsOf(row.label).includes(word)
      : textOf(row).includes(word) || found(row, word);
  return all.filter((row) => words.every(fits(row)));
}

function marksOf({ status, source, fault, server, take, session }) {
  const origin = [`server:${server}`.toLowerCase(), `take:${take}`, `session:${session}`];
  return [status, source, fault && "fault", ...origin];
}

const wordsOf = (label) => label.toLowerCase().split(/[^a-z]+/);

function textOf({ label, arguments: given, status, source, fault, server }) {
  return [label, given, status, source, fault, server].join(" ").toLowerCase();
}

/** A row that changes is a new object, so only those are searched again for the same words. */
async function searchMessages(all, words, path) {
  const key = words.join(" ");
  const fresh = key ? all.filter((row) => row.searched !== key) : [];
  if (fresh.length > 0) {
    const lists = await api.post(`${path}/search`, { words, rows: fresh.map((row) => row.id) });
    const holders = lists.map((ids) => new Set(ids));
    for (const row of fresh) {
      row.searched = key;
      row.holds = words.filter((_, place) => holders[place].has(row.id));
    }
  }
  return (row, word) => row.holds.includes(word);
}
