// Hooks the transports of the official SDKs.
//
// The hooks are on the classes, so they work however those were imported. They stay, and do nothing
// while there is no capture.

const { existsSync, readFileSync } = require("node:fs");
const Module = require("node:module");
const { dirname, join } = require("node:path");
const { pathToFileURL } = require("node:url");
const { McpReplayError } = require("../program.cjs");
const { runningTest } = require("../running_test.cjs");
const { cannotHook, wrap } = require("./connection.cjs");
const { copiesFrom } = require("./copies.cjs");
const { current } = require("./current.cjs");
const { installGuards, refuseWebSocket } = require("./guards.cjs");
const { hookHttp } = require("./http.cjs");
const { hookStdio } = require("./stdio.cjs");

const KNOWN_MAJORS = { "@modelcontextprotocol/sdk": 1, "@modelcontextprotocol/client": 2 };
const ES_MODULES = [
  ...["stdio", "sse", "streamableHttp", "websocket"].map((each) => `dist/esm/client/${each}.js`),
  ...["dist/index.mjs", "dist/stdio.mjs"],
];
const COMMONJS_FILE = /^(.*@modelcontextprotocol[/\\](?:sdk|client))[/\\]dist[/\\]/;
const HOOKS = {
  StdioClientTransport: hookStdio,
  StreamableHTTPClientTransport: (prototype) => hookHttp(prototype, "http"),
  SSEClientTransport: (prototype) => hookHttp(prototype, "sse"),
  WebSocketClientTransport: (prototype) => refuseStart(prototype, refuseWebSocket),
};

const hooked = new WeakSet();
const searches = new Map();

function refuseStart(prototype, refuse) {
  wrap(prototype, "start", (_, start) => {
    refuse();
    return start();
  });
}

function hookExports(sdk, copy) {
  for (const [kind, hook] of Object.entries(HOOKS)) {
    const prototype = Object.hasOwn(sdk ?? {}, kind) && sdk[kind]?.prototype;
    if (!prototype || hooked.has(prototype)) continue;
    hooked.add(prototype);
    const { name, version } = JSON.parse(readFileSync(join(copy, "package.json"), "utf8"));
    if (Number.parseInt(version, 10) === KNOWN_MAJORS[name]) hook(prototype, sdk);
    else
      refuseStart(prototype, () => {
        const capture = current();
        if (capture) throw cannotHook(capture, `it is ${name} ${version}`);
      });
  }
}

/** Those that are loaded, and each later one as it loads. */
function hookCommonJs() {
  const hook = (loaded) => {
    const copy = loaded?.filename?.match(COMMONJS_FILE)?.[1];
    if (copy) hookExports(loaded.exports, copy);
  };
  Object.values(require.cache).forEach(hook);
  const { load } = Module.prototype;
  Module.prototype.load = function (...given) {
    const result = load.apply(this, given);
    hook(this);
    return result;
  };
}

/** Node does not tell which ES modules are loaded, so we load them all. */
async function hookEsModules(folder) {
  for (const copy of copiesFrom(folder))
    for (const file of ES_MODULES.map((each) => join(copy, each)).filter(existsSync)) {
      // The test cannot use one that does not load. If it can after all, the guards stop it.
      const sdk = await import(pathToFileURL(file).href).catch(() => null);
      hookExports(sdk, copy);
    }
}

/** A sandbox has its own modules and globals, and hides those of Node that we need. */
function refuseSandbox() {
  const pool = globalThis.__vitest_worker__?.config.pool;
  if (pool?.startsWith("vm"))
    throw new McpReplayError(`mcp-replay: capture needs the pool forks or threads, not ${pool}`);
  if (!pool && process.env.JEST_WORKER_ID)
    throw new McpReplayError("mcp-replay: capture works in vitest and node:test, and not in jest");
}

async function install() {
  refuseSandbox();
  if (searches.size === 0) {
    installGuards();
    hookCommonJs();
  }
  const file = runningTest()?.file ?? process.argv[1];
  const folders = [process.cwd(), file ? dirname(file) : []].flat();
  for (const each of folders) if (!searches.has(each)) searches.set(each, hookEsModules(each));
  await Promise.all(searches.values());
}

module.exports = { install };
