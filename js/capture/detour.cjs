// Leads one HTTP request of a captured connection to our listener.
//
// It is the request's `dispatcher`, which is below the client's sign-in and its own `fetch`. So
// these see the server's URL, and a `fetch` that answers from memory never gets here.

const { AsyncLocalStorage } = require("node:async_hooks");
const { subscribe } = require("node:diagnostics_channel");
const { isOwn } = require("./capture.cjs");
const { current, LET_THROUGH } = require("./current.cjs");

const MESSAGES = "/messages"; // Where our listener has an HTTP+SSE client post.
const inRequest = new AsyncLocalStorage();

class Detour {
  #connection;
  #given;
  #url;
  #init;
  #message;
  #isForServer; // Or else it is part of a sign-in.
  #stop = new AbortController();
  #outcome; // What takes the place of fetch's own error.

  constructor(connection, url, init, message) {
    this.#connection = connection;
    this.#given = url;
    this.#url = new URL(url.url ?? url);
    this.#init = init;
    this.#message = init?.method === "POST" ? message : undefined;
    const { _url: own, _endpoint: messages } = connection.transport;
    const isStream = new Headers(init?.headers).get("accept")?.includes("text/event-stream");
    this.#isForServer = isStream || [own, messages].map(String).includes(this.#url.href);
  }

  async fetch(usual) {
    const signal = AbortSignal.any([this.#stop.signal, this.#init?.signal ?? []].flat());
    const init = { ...this.#init, signal, dispatcher: this };
    try {
      return await inRequest.run(this, usual, this.#given, init);
    } catch (error) {
      if (this.#outcome instanceof Response) return this.#outcome;
      throw this.#outcome ?? error;
    }
  }

  dispatch(options, handler) {
    // Each of undici's two kinds of handler has its own global dispatcher.
    const shared = (kind) => globalThis[Symbol.for(`undici.globalDispatcher.${kind}`)];
    const usual = (handler.onRequestStart && shared(2)) || shared(1);
    this.#target(options)
      .then((target) => {
        const dispatcher = (!target && this.#init?.dispatcher) || usual;
        inRequest.run(undefined, () => dispatcher.dispatch({ ...options, ...target }, handler));
      })
      .catch((error) => {
        if (error.name === "McpReplayError") this.#outcome = error;
        if (handler.onResponseError) handler.onResponseError(null, error);
        else handler.onError(error);
      });
    return true;
  }

  /** Null if the request is to go where it says. */
  async #target({ origin, path, method }) {
    const connection = this.#connection;
    const url = new URL(`${new URL(origin).origin}${path}`);
    if (!this.#isForServer) {
      if (connection.capture?.needsServer() ?? true) return null;
      this.#outcome = new Response(null, { status: 404 });
      throw new Error("a replay has no sign-in");
    }
    connection.refuseIfShared(url.href, this.#message);
    const { place, unreachable } = await connection.join(url.href);
    if (unreachable !== undefined) throw socketError(url, unreachable);
    if (place === null) return null;
    const ours = new URL(place);
    const isMessage = connection.kind === "sse" && method === "POST" && url.pathname === MESSAGES;
    return { origin: ours.origin, path: isMessage ? path : ours.pathname + ours.search };
  }

  /** Whether a request that the client's own `fetch` makes is this one, and not one beside it. */
  isSameAs(path) {
    return this.#isForServer && path.split("?")[0] === this.#url.pathname;
  }

  /** Returns the error, if a request that has not come through `dispatch` must be stopped. */
  refuseBypass(path) {
    const capture = this.#connection.capture ?? current();
    if (!capture || !this.isSameAs(path) || isOwn(this.#url.href)) return null;
    this.#outcome = capture.refuse(
      `the connection to ${this.#url.origin} cannot be captured, since the transport's own ` +
        `\`fetch\` neither calls the global one nor keeps the option \`dispatcher\`. ${LET_THROUGH}`,
    );
    this.#stop.abort(this.#outcome);
    return this.#outcome;
  }
}

/** As Node reports a connection that cannot be made. */
function socketError({ hostname, port, protocol }, reason) {
  if (/name or service|nodename|getaddrinfo|name resolution|no address/i.test(reason)) {
    const fields = { code: "ENOTFOUND", syscall: "getaddrinfo", hostname };
    return Object.assign(new Error(`getaddrinfo ENOTFOUND ${hostname}`), fields);
  }
  const code = reason.endsWith("timed out") ? "ETIMEDOUT" : "ECONNREFUSED";
  const number = Number(port || (protocol === "https:" ? 443 : 80));
  const fields = { code, syscall: "connect", address: hostname, port: number };
  return Object.assign(new Error(`connect ${code} ${hostname}:${number}`), fields);
}

/** For a `fetch` of the client's own that drops our option, or has another HTTP library. */
function watchForBypasses() {
  subscribe("undici:request:create", ({ request }) => {
    inRequest.getStore()?.refuseBypass(request.path);
  });
  for (const event of ["created", "start"]) // Early releases of Node 22 have only the second.
    subscribe(`http.client.request.${event}`, ({ request }) => {
      const error = inRequest.getStore()?.refuseBypass(request.path);
      if (error) request.destroy(error);
    });
}

/** The options for the global `fetch`, with the detour that a client's own `fetch` has dropped. */
function withDetour(url, init) {
  const detour = inRequest.getStore();
  const path = URL.parse?.(url?.url ?? url)?.pathname ?? "";
  return detour?.isSameAs(path) ? { ...init, dispatcher: detour } : init;
}

module.exports = { Detour, watchForBypasses, withDetour };
