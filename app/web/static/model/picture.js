// One of the service's pictures, drawn for its width and the page's theme. It is fetched, because an
// <img> cannot carry the key.

import { send } from "../api.js";
import { box, el, fill } from "../dom.js";
import { problem } from "../messages.js";
import { lazily } from "./parts.js";

const [NARROWEST, WIDEST] = [300, 900];
/** A picture is drawn again when its place has grown or shrunk by this share. */
const STRETCH = 0.15;
const dark = matchMedia("(prefers-color-scheme: dark)");

/** `wanted()` gives the picture's `path`, `alt` and any `query` or `json`, or nothing as yet. */
export function picture(subject, wanted) {
  const [node, image] = [box("plot"), el("img")];
  const width = () => Math.max(NARROWEST, Math.min(WIDEST, node.clientWidth));
  let [drawnWidth, drawing] = [0, null];

  async function draw() {
    drawing?.abort();
    node.ariaBusy = "true";
    const { path, alt, query, json } = wanted() ?? {};
    if (!path || !node.clientWidth) return void (drawnWidth = 0);
    drawing = new AbortController();
    const signal = AbortSignal.any([subject.signal, drawing.signal]);
    drawnWidth = width();
    const options = {
      json,
      query: { ...query, width: drawnWidth, theme: dark.matches ? "dark" : "" },
      accept: "image/svg+xml",
      signal,
    };
    try {
      const drawn = await (await send(path, options)).blob();
      signal.throwIfAborted();
      URL.revokeObjectURL(image.src);
      fill(node, Object.assign(image, { src: URL.createObjectURL(drawn), alt }));
    } catch (error) {
      if (signal.aborted) return;
      fill(node, problem(error));
    }
    node.ariaBusy = "false";
  }

  const watcher = new ResizeObserver(
    () => node.clientWidth && Math.abs(width() - drawnWidth) > STRETCH * drawnWidth && draw(),
  );
  watcher.observe(node);
  dark.addEventListener("change", draw, { signal: subject.signal });
  subject.signal.addEventListener("abort", () => {
    watcher.disconnect();
    URL.revokeObjectURL(image.src);
  });
  return { node, draw };
}

/** An answer as a picture, one click away. */
export const pictureFold = (subject, wanted) =>
  lazily(subject, null, "See it in a picture", () => picture(subject, () => wanted).node);
