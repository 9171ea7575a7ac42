// A content block, or the contents of a resource.

import { asObject, asText, h } from "./dom.js";
import { button, download, longText } from "./widgets.js";

export function contentBlock(block) {
  const inner = asObject(block.resource ?? block);
  const caption = block.role ?? inner.uri;
  return h("div.block", {}, caption && h("div.caption", {}, caption), body(inner));
}

function body(block) {
  const encoded = block.data ?? block.blob;
  if (typeof block.text === "string") return longText(block.text);
  if (typeof encoded === "string") return binary(encoded, asText(block.mimeType));
  if (block.type === "resource_link")
    return h("p.muted", {}, "A link to the resource ", block.name);
  return longText(JSON.stringify(block, null, 2));
}

/** As a data URL, an SVG image has no origin and runs no script. */
function binary(encoded, type) {
  const kind = /^(image|audio)\/[\w.+-]+$/.exec(type)?.[1];
  const src = `data:${type};base64,${encoded}`;
  const size = Math.floor((encoded.length - encoded.slice(-2).split("=").length + 1) * 0.75);
  const save = () =>
    download(
      "content",
      Uint8Array.from(atob(encoded), (each) => each.charCodeAt(0)),
    );
  return [
    kind === "image" && h("img", { src, alt: "An image from the server" }),
    kind === "audio" && h("audio", { src, controls: true }),
    h(
      "div.actions",
      {},
      h("span.muted", {}, `${type || "binary data"}, ${size.toLocaleString()} bytes`),
      button("Download", save, "quiet"),
    ),
  ];
}
