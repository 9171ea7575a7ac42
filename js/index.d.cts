/// <reference lib="esnext.disposable" />

import type { Arguments, LiveServer, OneOrMany, Options } from "./options.cjs";

export type { LiveServer, Options };

/** A tools/call, resources/read or prompts/get, with its secrets removed. */
export interface Call {
  method: string;
  name: string;
  arguments: Arguments;
  result: Arguments | null;
  error: Arguments | null;
  warning: string | null;
  server: string | null;
  source: "recorded" | "near" | "written" | "generated" | "live" | "miss" | "fault" | null;
  time: number;
  seconds: number | null;
  order: number;
}

export type Answer =
  | string
  | ((given: Arguments) => unknown)
  | { text: string }
  | { structured: unknown }
  | { toolError: string }
  | { result: Record<string, unknown> }
  | { error: string | { code: number; message: string; data?: unknown } };

export interface When {
  arguments?: Arguments;
  uri?: OneOrMany<string>;
  method?: OneOrMany<string>;
  after?: number;
  nth?: number;
  every?: number;
  probability?: number;
  times?: number;
}

export interface Server {
  /** For an HTTP client. */
  readonly url: string;
  /** For a stdio client: an executable that needs no arguments. */
  readonly command: string;
  readonly calls: Call[];
  readonly misses: string[];
  /** From now on, answer this tool so. For a resource, give null and `when.uri`. */
  answer(tool: string | null, answer: Answer, when?: When): void;
  assertCalled(tool: string, given?: Arguments | null, options?: { times?: number }): void;
  assertNotCalled(tool: string, given?: Arguments): void;
  assertOrder(...tools: string[]): void;
  assertAllPlayed(): void;
}

export interface Replay extends Server, AsyncDisposable {
  /** Whether a live server may be needed. */
  readonly isRecording: boolean;
  /** The path of a configuration file that leads to the servers. */
  readonly config: string;
  readonly mcpServers: Record<string, Arguments>;
  /** One server of a folder. */
  server(name: string): Server;
  assertFaultsFired(): void;
  /**
   * It rejects after a miss, a fault that never fired or a refused recording. Without `passed`, a
   * cassette is replaced only once the test runner says that the test has passed.
   */
  close(outcome?: { passed?: boolean }): Promise<void>;
}

/** Replays a cassette or a folder of them, or records it. With null, there is no cassette. */
export function serve(
  cassette: string | { href: string } | null,
  options?: Options,
): Promise<Replay>;

/** As `serve`, for the length of `body`. If that throws, no recording is kept. */
export function withReplay<T>(
  cassette: string | { href: string } | null,
  options: Options,
  body: (replay: Replay) => T | Promise<T>,
): Promise<T>;

/** Whether the code that runs now may need its live servers. Without capture, it does. */
export function isRecording(): boolean;

/** The connections that `body` opens go to their live servers, and are not recorded. */
export function withoutCapture<T>(body: () => T | Promise<T>): Promise<T>;

/** A bad file or option, or a program that cannot be started. */
export class McpReplayError extends Error {}

/** Thrown by the function of a written answer, to give the client a tool error. */
export class ToolError extends Error {}
