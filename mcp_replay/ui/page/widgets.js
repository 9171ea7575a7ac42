// Small parts that every view uses.

import { fill, h, newId } from "./dom.js";

const CHUNK = 30_000;
const KEPT_END = 18;
let toastTimer;

export function toast(text, isError = false) {
  const element = fill(document.getElementById("toast"), text);
  element.className = isError ? "shown error" : "shown";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.classList.remove("shown"), isError ? 6000 : 2000);
}

/** An action's failure is told, never swallowed. */
export function attempt(action) {
  return async (event) => {
    event?.preventDefault();
    try {
      await action(event);
    } catch (error) {
      toast(error.message, true);
    }
  };
}

export function button(label, action, kind = "plain", attributes = {}) {
  return h(`button.${kind}`, { type: "button", onclick: attempt(action), ...attributes }, label);
}

/** The second click would repeat the action, or hit whatever has taken the button's place. */
export function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button:not(.repeatable)")) return;
  event.preventDefault();
  event.stopPropagation();
}

/** For a button that people click several times in quick succession. */
export function repeatable(element) {
  element.classList.add("repeatable");
  return element;
}

export function copyButton(getText, label = "Copy as command", attributes = {}) {
  const copy = async () => {
    await navigator.clipboard.writeText(await getText());
    toast("Copied");
  };
  return button(label, copy, "quiet", attributes);
}

export function download(name, content) {
  const url = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function badge(text, tone = "neutral") {
  return h(`span.badge.${tone}`, {}, text);
}

export function empty(title, ...rest) {
  return h("div.empty", {}, h("strong", {}, title), ...rest.map((each) => h("p", {}, each)));
}

export function notice(lines, tone = "bad") {
  const [first, ...rest] = lines;
  return h(
    `div.notice.${tone}`,
    {},
    h("strong", {}, first),
    rest.length > 0 && h("pre", {}, rest.join("\n")),
  );
}

export function captioned(caption, content) {
  return h("div.block", {}, caption && h("div.caption", {}, caption), content);
}

/** If it does not fit, the middle goes, since long addresses differ at their ends. */
export function keepingEnd(text) {
  const characters = [...text];
  const end = characters.length > 2 * KEPT_END ? characters.splice(-KEPT_END) : [];
  const parts = [characters, end].map((each) => h("span", {}, each.join("")));
  return h("span.keeping-end", { title: text }, parts);
}

export function labelled(label, control, hint) {
  control.id ||= newId();
  const note = hint && h("small", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", {}, h("label", { for: control.id }, label), control, note);
}

/** Laying out megabytes of text would freeze the page, so it comes a chunk at a time. */
export function longText(text, fileName = "text.txt") {
  const body = h("pre", { tabindex: 0 }, text.slice(0, CHUNK));
  if (text.length <= CHUNK) return h("div.text", {}, body);
  let shown = CHUNK;
  const count = h("span");
  const recount = () =>
    fill(
      count,
      `${Math.min(shown, text.length).toLocaleString()} of ${text.length.toLocaleString()} characters`,
    );
  const more = button(
    "Show more",
    () => {
      body.append(h("div", {}, text.slice(shown, shown + CHUNK)));
      shown += CHUNK;
      more.hidden = shown >= text.length;
      recount();
    },
    "quiet",
  );
  const save = button("Download all", () => download(fileName, text), "quiet");
  return h("div.text", {}, body, h("footer", {}, recount(), repeatable(more), save));
}

/** Arrow keys move among the buttons in an element, which are then one stop for Tab. */
export function roving(element, selector, [back, forth]) {
  element.addEventListener("keydown", (event) => {
    const items = [...element.querySelectorAll(selector)];
    const place = items.indexOf(document.activeElement);
    const next = { [back]: place - 1, [forth]: place + 1 }[event.key];
    if (next === undefined || !items[next]) return;
    event.preventDefault();
    items[next].focus();
    items[next].click();
  });
  return element;
}
