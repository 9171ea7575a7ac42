// Builds elements. A string always becomes a text node, so nothing from a server is ever markup.

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  const present = children.flat(Number.POSITIVE_INFINITY).filter((each) => each || each === 0);
  element.replaceChildren(...present.map((each) => (each instanceof Node ? each : asText(each))));
  return element;
}

export function asText(value) {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

export function asList(value) {
  return Array.isArray(value) ? value : [];
}

export function asObject(value) {
  return value && typeof value === "object" && !Array.isArray(value) ? value : {};
}

/** Unlike `decodeURIComponent`, it takes any text. */
export function percentDecoded(text) {
  return new URLSearchParams(`v=${text.replace(/[+&]/g, encodeURIComponent)}`).get("v");
}

let lastId = 0;

export function newId() {
  return `id-${++lastId}`;
}

export function duration(seconds) {
  if (seconds >= 1) return `${seconds.toFixed(seconds < 10 ? 2 : 1)} s`;
  return `${(seconds * 1000).toFixed(seconds < 0.01 ? 1 : 0)} ms`;
}
