// Requests to mcp-replay, and the stream of what has changed.

import { serverNumber, token } from "./address.js";

const RETRY_MS = 1500;

export class Refusal extends Error {}

/** A path is the chosen server's, unless it comes from here. */
export const pathOn = (server, path) => `/api/${server ? `servers/${server}/` : ""}${path}`;

async function send(method, path, body) {
  const url = path.startsWith("/") ? path : pathOn(serverNumber, path);
  const headers = { authorization: `Bearer ${token}` };
  let response;
  try {
    response = await fetch(url, { method, headers, body: JSON.stringify(body) });
  } catch {
    throw new Error("mcp-replay is not running");
  }
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export const get = async (path) => (await send("GET", path)).json();
export const getText = async (path) => (await send("GET", path)).text();
export const getBlob = async (path) => (await send("GET", path)).blob();
export const post = async (path, body) => (await send("POST", path, body)).json();
export const postForText = async (path, body) => (await send("POST", path, body)).text();
export const remove = (path) => send("DELETE", path);

/** `onLost` gets the error, and null when the connection is back. */
export async function follow(onState, onLost) {
  let version = 0;
  for (;;) {
    let state;
    try {
      state = await get(`changes/${version}`);
    } catch (error) {
      onLost(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      continue;
    }
    version = state.version;
    onLost(null);
    onState(state);
  }
}
