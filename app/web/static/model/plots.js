// The plots that mean something for a model, one at a time.

import { call } from "../api.js";
import { box, button, el, field, fill } from "../dom.js";
import { choice } from "./entries.js";
import { hasParameters, isShared } from "./parameters.js";
import { picture } from "./picture.js";

const MOST_CHOICES = 300;

function kindsOf(subject) {
  const { summary, features, hasRows, table, model, group, time, family, method } = subject;
  const drawable = Boolean(table) || !model.dataset_id;
  return [
    features.length > 0 && drawable && ["fit", "Fit"],
    hasRows && ["residuals", "Errors"],
    // That plot holds out single rows, which flatters a model of groups or of time.
    hasRows && !group && !time && ["calibration", "Calibration"],
    features.length > 1 && Object.values(summary.relevance).some(Boolean) && ["relevance", "What matters"],
    family === "hypotheses" && ["posterior", "Hypotheses"],
    hasParameters(subject) && method !== "map" && ["posterior", family === "curve" ? "Parameters" : "Weights"],
    ["hmc", "metropolis"].includes(method) && ["trace", "Chains"],
  ].filter(Boolean);
}

/** The option that picks what a plot shows, its choices with the default first, and their labels. */
async function choicesFor(subject, kind) {
  const {
    model,
    summary: { features, relevance },
    classes,
    time,
    signal,
  } = subject;
  if (kind === "fit" && features.length > 1) {
    const weight = (name) => (name === time ? 2 : (relevance[name] ?? 0));
    return {
      option: "feature",
      names: features.toSorted((a, b) => weight(b) - weight(a)),
      labels: classes ? ["Across", "Up"] : ["Along"],
    };
  }
  if (kind === "posterior" && hasParameters(subject)) {
    const { names } = await call(`models/${model.id}/posterior`, { signal }).catch(() => ({ names: [] }));
    if (names.length > 1)
      return { option: "weight", names: names.filter((name) => isShared(subject, name)), labels: ["Across", "Up"] };
  }
  return { names: [], labels: [] };
}

function build(subject, kinds) {
  const pickers = box("entries");
  let [current, wanted] = [null, () => null];
  const plot = picture(subject, () => wanted());

  async function choose(chosen) {
    const [kind, name] = (current = chosen);
    subject.remember("plot", kind);
    tabs.forEach((tab, index) => (tab.ariaPressed = String(kinds[index] === chosen)));
    wanted = () => null;
    plot.draw();
    const { option, names, labels } = await choicesFor(subject, kind);
    if (current !== chosen) return;
    const shown = names.slice(0, MOST_CHOICES);
    const selects = labels.map((label, index) =>
      choice(subject, `plot/${kind}/${label}`, index ? [["", "Nothing"], ...shown] : shown, shown[index] ?? ""),
    );
    wanted = () => ({
      path: `models/${subject.model.id}/plots/${kind}`,
      query: option && { [option]: [...new Set(selects.map(({ value }) => value).filter(Boolean))] },
      alt: `${name}: a plot for ${subject.target.name}`,
    });
    fill(
      pickers,
      selects.map((control, index) => field(labels[index], control)),
    );
    plot.draw();
  }

  const tabs = kinds.map((each) => button(each[1], () => choose(each)));
  pickers.oninput = plot.draw;
  choose(kinds.find(([kind]) => kind === subject.recall("plot")) ?? kinds[0]);
  return [el("div", { className: "tabs", role: "group", "aria-label": "Kind of plot" }, tabs), plot.node, pickers];
}

export function plotsPart(subject) {
  const kinds = kindsOf(subject);
  return kinds.length ? { name: "Plots", build: () => build(subject, kinds) } : null;
}
