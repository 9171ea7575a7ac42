// `make generate` writes this file from the declarations of the options.

export type OneOrMany<T> = T | readonly T[];
// biome-ignore lint/suspicious/noExplicitAny: A tool's schema is not known to the compiler.
export type Arguments = Record<string, any>;
type Match = "exact" | "near";
type Matcher = (recorded: Arguments, sent: Arguments) => boolean | number;

/** A command as a list of words or as a line, a URL, or an `mcpServers` entry. */
export type LiveServer = string | readonly string[] | Record<string, unknown>;

/** The options of the Python API, in camel case. */
export interface Options {
  /** A miss does not fail the test. Read `misses` instead. */
  allowMisses?: boolean;
  recordMode?: "none" | "once" | "new_episodes" | "all" | "check";
  listen?: "stdio" | "http" | "sse";
  live?: OneOrMany<string>;
  ignore?: OneOrMany<string>;
  vars?: Record<string, string>;
  readOnly?: OneOrMany<string>;
  speed?: number;
  adaptEra?: boolean;
  strict?: boolean;
  allowInexact?: boolean;
  match?: Match | Record<string, Match | Matcher>;
  loose?: OneOrMany<string>;
  onMiss?: "error" | "tool-error" | "generate" | "live";
  ignoreResult?: OneOrMany<string>;
  redact?: OneOrMany<string>;
  redactEnv?: OneOrMany<string>;
  keep?: OneOrMany<string>;
  noDefaultRedaction?: boolean;
  server?: LiveServer;
  servers?: Record<string, LiveServer>;
  config?: string;
  faults?: OneOrMany<string | Record<string, unknown>>;
  answers?: OneOrMany<string | Record<string, unknown>>;
  maxMessageSize?: string | number;
}
