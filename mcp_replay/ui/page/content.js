// A content block, or the contents of a resource.

import { asObject, asText, h, percentDecoded } from "./dom.js";
import { button, captioned, download, longText } from "./widgets.js";

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|x-yaml|toml|javascript|x-ndjson)\b/;
const ENDINGS = {
  plain: "txt",
  markdown: "md",
  mpeg: "mp3",
  javascript: "js",
  "octet-stream": "bin",
};

export function contentBlock(block) {
  const inner = asObject(block.resource ?? block);
  return captioned([block.role, inner.uri].filter(Boolean).map(asText).join(" · "), body(inner));
}

function body(block) {
  const encoded = block.data ?? block.blob;
  if (typeof block.text === "string") return longText(block.text, fileName(block, "text/plain"));
  if (typeof encoded === "string") return binary(encoded, asText(block.mimeType), fileName(block));
  if (block.type === "resource_link") return link(block);
  return longText(JSON.stringify(block, null, 2));
}

function link({ name, title, description, mimeType, size }) {
  const facts = [name, title, mimeType, size >= 0 && `${asText(size)} bytes`].filter(Boolean);
  return [
    h("p.muted", {}, "A link to the resource ", facts.map(asText).join(", ")),
    description && h("p.description", {}, description),
  ];
}

/** As a data URL, an SVG image has no origin and runs no script. */
function binary(encoded, type, name) {
  const kind = /^(image|audio)\/[\w.+-]+$/.exec(type)?.[1];
  const src = `data:${type};base64,${encoded}`;
  const size = Math.floor((encoded.length - encoded.slice(-2).split("=").length + 1) * 0.75);
  const text = !kind && TEXT_TYPE.test(type) && textIn(encoded);
  return [
    kind === "image" && h("img", { src, alt: "An image from the server" }),
    kind === "audio" && h("audio", { src, controls: true }),
    text && longText(text, name),
    h(
      "div.actions",
      {},
      h("span.muted", {}, `${type || "binary data"}, ${size.toLocaleString()} bytes`),
      button("Download", () => download(name, bytesIn(encoded)), "quiet"),
    ),
  ];
}

const bytesIn = (encoded) => Uint8Array.from(atob(encoded), (each) => each.charCodeAt(0));

function textIn(encoded) {
  try {
    return new TextDecoder().decode(bytesIn(encoded));
  } catch {
    return "It is not valid base64.";
  }
}

/** The end of its address, or else its kind. An ending comes from its type. */
function fileName({ uri, type, mimeType }, usualType = "application/octet-stream") {
  const last = asText(uri)
    .replace(/[?#].*/, "")
    .split(/[/:]/)
    .findLast(Boolean);
  const name = last ? percentDecoded(last) : asText(type ?? "content");
  const subtype = /\/(?:x-)?([\w.-]+)/.exec(asText(mimeType ?? usualType))?.[1] ?? "bin";
  return /\.\w{1,8}$/.test(name) ? name : `${name}.${ENDINGS[subtype] ?? subtype}`;
}
