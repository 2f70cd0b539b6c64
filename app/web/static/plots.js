// The service's plots. They are fetched, because an <img> cannot carry the key.

import { call, send } from "./api.js";
import { box, button, card, el, field, fill, problem, select } from "./dom.js";

const MOST_CHOICES = 300;

function kindsOf({ spec, summary }) {
  const rows = summary.rows_used > 0;
  return [
    summary.features.length > 0 && ["fit", "Fit"],
    rows && ["calibration", "Calibration"],
    rows && ["residuals", "Errors"],
    Object.keys(summary.relevance).length > 0 && ["relevance", "What matters"],
    ["hmc", "metropolis"].includes(spec.inference?.method) && ["trace", "Chains"],
    ["posterior", spec.family?.kind === "hypotheses" ? "Hypotheses" : "Weights"],
  ].filter(Boolean);
}

/** The option that picks what a plot shows, its choices with the default first, and their labels. */
async function choicesFor(model, kind, signal) {
  const { features, relevance, classes } = model.summary;
  if (kind === "fit" && features.length > 1) {
    const names = features.toSorted((a, b) => (relevance[b] ?? 0) - (relevance[a] ?? 0));
    return { option: "feature", names, labels: classes ? ["Across", "Up"] : ["Along"] };
  }
  if (kind === "posterior") {
    const { names, probability } = await call(`models/${model.id}/posterior`, { signal });
    if (!probability && names.length > 1) return { option: "weight", names, labels: ["Across", "Up"] };
  }
  return { names: [], labels: [] };
}

export function plotsCard(model, signal) {
  const [pickers, frame, image] = [box("pickers"), box("plot"), el("img")];
  let [current, query, drawnWidth, drawing] = [null, () => ({}), 0, null];
  const width = () => Math.max(300, Math.min(1600, frame.clientWidth));

  async function draw() {
    drawing?.abort();
    drawing = new AbortController();
    const either = AbortSignal.any([signal, drawing.signal]);
    const [kind, name] = current;
    drawnWidth = width();
    frame.ariaBusy = "true";
    try {
      const options = { query: { ...query(), width: drawnWidth }, accept: "image/svg+xml", signal: either };
      const picture = await (await send(`models/${model.id}/plots/${kind}`, options)).blob();
      URL.revokeObjectURL(image.src);
      Object.assign(image, { src: URL.createObjectURL(picture), alt: `${name}: a plot for ${model.summary.target}` });
      fill(frame, image);
    } catch (error) {
      if (either.aborted) return;
      fill(frame, problem(error));
    }
    frame.ariaBusy = "false";
  }

  async function choose(entry) {
    current = entry;
    tabs.forEach((tab, index) => (tab.ariaPressed = String(kinds[index] === entry)));
    const none = { names: [], labels: [] };
    const { option, names, labels } = await choicesFor(model, entry[0], signal).catch(() => none);
    if (current !== entry) return;
    const shown = names.slice(0, MOST_CHOICES);
    const selects = labels.map((_, index) =>
      select(index ? [["", "Nothing"], ...shown] : shown, { value: shown[index], onchange: draw }));
    query = () => (option ? { [option]: selects.map(({ value }) => value) } : {});
    fill(pickers, selects.map((control, index) => field(labels[index], control)));
    draw();
  }

  const kinds = kindsOf(model);
  const tabs = kinds.map((entry) => button(entry[1], () => choose(entry)));
  // A plot is drawn for its width, so that its text keeps its size on a phone.
  const watcher = new ResizeObserver(() => {
    if (!frame.clientWidth) return;
    if (!current) choose(kinds[0]);
    else if (Math.abs(width() / drawnWidth - 1) > 0.15) draw();
  });
  watcher.observe(frame);
  signal.addEventListener("abort", () => {
    watcher.disconnect();
    URL.revokeObjectURL(image.src);
  });
  return card("Plots", el("div", { className: "tabs", role: "group", "aria-label": "Kind of plot" }, tabs), frame, pickers);
}
