// The view, the chosen item and the filters live in the address, so that Reload and Back work.

const listeners = [];
const query = new URLSearchParams(location.search);

export const serverNumber = Number(query.get("server")) || 0;

// The token leaves the address at once, so that an address can be shown to others.
const isFromLink = query.has("token");
if (isFromLink) localStorage.setItem("token", query.get("token"));
export const token = localStorage.getItem("token") ?? "";
query.delete("token");
history.replaceState(
  null,
  "",
  `/${query.size > 0 ? `?${query}` : ""}${location.hash || keptPlace()}`,
);

/** A sign-in leaves the page, and comes back to an address without the user's place. */
export function keepPlace() {
  localStorage.setItem("place", JSON.stringify({ token, hash: location.hash }));
}

function keptPlace() {
  const kept = JSON.parse(localStorage.getItem("place"));
  return isFromLink && kept?.token === token ? kept.hash : "";
}

export const forgetPlace = () => localStorage.removeItem("place");

export function place(name) {
  return new URLSearchParams(location.hash.slice(1)).get(name) ?? "";
}

/** With `isStep`, Back returns to where the user was. */
export function go(changes, { isStep = true, server = serverNumber } = {}) {
  const parts = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    if (value) parts.set(name, value);
    else parts.delete(name);
  }
  if (server !== serverNumber) return location.assign(`/?server=${server}#${parts}`);
  if (`${parts}` !== location.hash.slice(1))
    history[isStep ? "pushState" : "replaceState"](null, "", `#${parts}`);
  notify();
}

export function onMove(listener, { isFirst = false } = {}) {
  listeners[isFirst ? "unshift" : "push"](listener);
}

function notify() {
  for (const listener of listeners) listener();
}

/** A name for the address. A URI may hold a secret, so it is given as a number. */
export function publicName(name) {
  if (/^[\w.-]{1,80}$/.test(name)) return name;
  return [...name].reduce((hash, each) => (hash * 131 + each.codePointAt(0)) % 2 ** 44, 7);
}

addEventListener("popstate", notify);
