// The header: which server this is, whether it is alive, and what can be saved.

import { go, serverNumber } from "./address.js";
import * as api from "./api.js";
import { asText, fill, h } from "./dom.js";
import { badge, button, download, notice, toast } from "./widgets.js";

const part = (id) => document.getElementById(id);
const RESTART = "The next call, or Reconnect, begins anew.";
let seenEnding;

export function showButtons(setup, isCassetteOnScreen) {
  const saver = (label, ending, what) =>
    button(label, async () => {
      const content = await api.getBlob(isCassetteOnScreen() ? `recorded/${what}` : what);
      download(`${setup.servers[serverNumber] ?? "session"}.${ending}`, content);
    });
  fill(
    part("takeaway"),
    setup.servers.length > 0 && serverChoice(setup.servers),
    setup.explores && reconnectButton(),
    saver("Save cassette", "jsonl", "cassette"),
    saver("Export script", "sh", "script"),
  );
}

export function showSubject(setup, { connection, ending }) {
  const { name, version } = connection?.identity ?? {};
  const title = name ? `${asText(name)} ${asText(version)}` : setup.title;
  fill(
    part("subject"),
    h("span.title", { title: setup.title }, title),
    connection?.protocol && badge(connection.protocol),
    stateBadge(setup, connection, ending),
  );
  document.title = `${title} · mcp-replay`;
  if (JSON.stringify(ending) === seenEnding) return;
  seenEnding = JSON.stringify(ending);
  const lines = ending && [`Ended: ${ending.reason}. ${RESTART}`, ...ending.log];
  fill(part("ending"), ending && notice(lines)).hidden = !ending;
  const log = part("ending").querySelector("pre");
  log?.scrollTo(0, log.scrollHeight); // A traceback ends in its cause.
}

function stateBadge(setup, connection, ending) {
  if (ending) return badge("ended", "bad");
  if (connection?.status === "failed") return badge("not connected", "bad");
  if (connection?.status === "connecting" && !connection.identity) return badge("connecting");
  return setup.recorded ? badge("cassette", "busy") : badge("live", "good");
}

function reconnectButton() {
  const element = button("Reconnect", reconnect, "quiet");

  async function reconnect() {
    fill(element, "Reconnecting…").disabled = true;
    try {
      const { status, failure } = await api.post("reconnect");
      if (status === "failed") throw new Error(`Could not reconnect: ${failure[0]}`);
      toast("Reconnected");
    } finally {
      fill(element, "Reconnect").disabled = false;
    }
  }

  return element;
}

/** Traffic shows all servers. The rest of the page is about one at a time. */
function serverChoice(names) {
  const onchange = () => go({ item: "" }, { server: choice.selectedIndex });
  const options = names.map((name) => h("option", {}, name));
  const choice = h("select", { "aria-label": "Server", autocomplete: "off", onchange }, options);
  choice.selectedIndex = serverNumber;
  return choice;
}
