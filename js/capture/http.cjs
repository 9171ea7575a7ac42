// Gives the requests of an HTTP transport a `Detour`.

const { cannotHook, Connection, inTransport, wrap } = require("./connection.cjs");
const { current } = require("./current.cjs");
const { Detour } = require("./detour.cjs");

const connections = new WeakMap();

class HttpConnection extends Connection {
  isHooked = false;
  #joining;

  constructor(kind, transport) {
    super();
    this.kind = kind;
    this.transport = transport;
  }

  /** It joins its capture at its first request, which shows whether it uses the network. */
  join(url) {
    const { _requestInit: init, _authProvider: signIn } = this.transport;
    const identity = [[...new Headers(init?.headers)], Boolean(signIn)];
    this.#joining ??= this.capture?.connect({ transport: this.kind, url }, identity);
    return this.#joining ?? { place: null };
  }

  hook(capture) {
    const { transport } = this;
    if (!("_fetch" in transport && transport._url))
      throw cannotHook(capture, "its HTTP transport takes no `fetch`");
    this.isHooked = true;
    transport._fetch = this.#detoured(transport._fetch);
    transport._fetchWithInit &&= this.#detoured(transport._fetchWithInit);
    const ofStream = transport._eventSourceInit;
    if (ofStream?.fetch)
      transport._eventSourceInit = { ...ofStream, fetch: this.#detoured(ofStream.fetch) };
  }

  #detoured(usual) {
    return (url, init) =>
      new Detour(this, url, init, inTransport.getStore()?.message).fetch(usual ?? fetch);
  }
}

/** `kind` is "http" or "sse". */
function hookHttp(prototype, kind) {
  // A sign-in may be finished on a transport that is never started.
  for (const name of ["start", "finishAuth", "send", "terminateSession", "resumeStream"]) {
    if (!prototype[name]) continue;
    wrap(prototype, name, (transport, callUsual) => {
      if (!connections.has(transport)) {
        connections.set(transport, new HttpConnection(kind, transport));
        if (name === "start" || name === "finishAuth") connections.get(transport).begin();
      }
      const connection = connections.get(transport);
      const capture = !connection.isHooked && !connection.isLetThrough && current();
      if (capture) connection.hook(capture);
      return callUsual();
    });
  }
}

module.exports = { hookHttp };
