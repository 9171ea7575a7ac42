// Puts the views together, and hands each new state to them.

import { forgetPlace, go, keepPlace, onMove, place } from "./address.js";
import * as api from "./api.js";
import { fill, h } from "./dom.js";
import { sources } from "./exchange.js";
import { exploreView } from "./explore.js";
import { faultsView } from "./faults.js";
import { showButtons, showSubject } from "./header.js";
import { updateQuestions } from "./questions.js";
import { updateRuns } from "./run.js";
import { trafficView } from "./traffic.js";
import { button, empty, ignoreSecondClick, roving } from "./widgets.js";

const part = (id) => document.getElementById(id);
const main = document.querySelector("main");

function showTabs(views, counts) {
  let current;
  const show = () => {
    const name = Object.keys(views).find((each) => each === place("view")) ?? Object.keys(views)[0];
    current = views[name];
    for (const [each, view] of Object.entries(views)) {
      view.element.hidden = each !== name;
      view.tab.setAttribute("aria-selected", each === name);
      view.tab.tabIndex = each === name ? 0 : -1;
    }
  };
  for (const [name, view] of Object.entries(views)) {
    view.tab = button([name, counts[name]], () => go({ view: name }), "tab", { role: "tab" });
    view.element.setAttribute("role", "tabpanel");
    view.element.setAttribute("aria-label", name);
  }
  roving(
    fill(
      part("tabs"),
      Object.values(views).map((each) => each.tab),
    ),
    ".tab",
    ["ArrowLeft", "ArrowRight"],
  );
  fill(
    main,
    Object.values(views).map((each) => each.element),
  );
  show();
  onMove(show, { isFirst: true });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.closest("input, textarea, select, dialog")) return;
    event.preventDefault();
    current.search?.focus();
  });
}

function showBanner(...content) {
  fill(part("banner"), content).hidden = content.length === 0;
}

/** Each link is followed once, so that the browser's Back button leads out of a sign-in. */
function signIn(link) {
  showBanner(
    "The server needs a sign-in. ",
    h("a", { href: link }, `Continue to ${new URL(link).host}`),
  );
  keepPlace();
  if (sessionStorage.getItem("followed") === link) return;
  sessionStorage.setItem("followed", link);
  location.assign(link);
}

function onLost(error) {
  document.body.classList.toggle("lost", error !== null);
  if (error instanceof api.Refusal)
    showBanner("mcp-replay was started again. Open the new link that it printed.");
  else if (error)
    showBanner("Disconnected: mcp-replay has stopped. What you see is no longer live.");
  else showBanner();
}

function start(setup) {
  Object.assign(sources, setup.sources);
  const counts = { Traffic: h("span.count"), Faults: h("span.count") };
  const counter = (name) => (count) => fill(counts[name], count > 0 && count.toLocaleString());
  const views = {
    ...(setup.explores && { Explore: exploreView(setup) }),
    Traffic: trafficView(setup, counter("Traffic")),
    Faults: faultsView(setup, counter("Faults")),
  };
  addEventListener("click", ignoreSecondClick, { capture: true });
  showTabs(views, counts);
  showButtons(setup, views.Traffic.isCassetteOnScreen);
  api.follow((state) => {
    showSubject(setup, state);
    updateRuns(state);
    for (const view of Object.values(views)) view.update(state);
    updateQuestions(state);
    if (state.signInLink) signIn(state.signInLink);
    else forgetPlace();
  }, onLost);
}

try {
  start(await api.get("setup"));
} catch (error) {
  const isRefused = error instanceof api.Refusal;
  fill(
    main,
    isRefused
      ? empty("This link is not complete", "Open the one that mcp-replay printed, with its token.")
      : empty(error.message),
  );
}
