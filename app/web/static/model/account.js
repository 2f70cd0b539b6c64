// What was fitted, in plain words. The report has the same in a paper's terms.

import { box, button, el, link, quiet } from "../dom.js";
import { fit } from "../fitting/refit.js";
import { cell, counted, duration, percent } from "../format.js";
import { labelOf } from "../library/describe.js";
import { reporting } from "../messages.js";
import { listing, OUTCOMES } from "../words.js";

const MOST_NAMES = 12;
const SHAPES = {
  linear: "a linear model",
  network: "a neural network",
  gaussian_process: "a Gaussian process",
  time_series: "a model of trend and season",
  forest: "a random forest",
};
const SCALES = { sqrt: "square-root" };
const METHODS = {
  laplace: "Laplace's approximation",
  map: "its most probable parameters alone (MAP)",
  hmc: "Hamiltonian Monte Carlo (HMC)",
  metropolis: "Metropolis sampling",
  grid: "a sum over a grid",
  importance: "importance sampling",
  exact: "exact enumeration",
};

const column = (name) => el("strong", {}, name);

export const scaleOf = ({ transform }) => SCALES[transform] ?? transform;

function columns(names) {
  const shown = names.slice(0, MOST_NAMES);
  const items = [...shown, ...(names.length > shown.length ? [`${names.length - shown.length} more`] : [])];
  return new Intl.ListFormat("en-GB")
    .formatToParts(items)
    .map(({ type, value }) => (type === "element" && shown.includes(value) ? column(value) : value));
}

function blend({ candidates, family }) {
  const shares = new Map();
  for (const each of candidates) if (each.weight) shares.set(each.family, (shares.get(each.family) ?? 0) + each.weight);
  if (shares.size < 2) return SHAPES[family] ?? family;
  const ranked = [...shares].sort((a, b) => b[1] - a[1]);
  return `a blend of ${listing(ranked.map(([kind, share]) => `${SHAPES[kind] ?? kind} (${percent(share)})`))}`;
}

function shape({ model: { spec }, summary, family }) {
  if (summary.members) return `an average of ${summary.members.length} models`;
  const { formula, degree, interactions, hypotheses } = spec.family;
  if (family === "curve") return ["the equation ", el("code", {}, formula)];
  if (family === "polynomial") return `a polynomial of degree ${degree}${interactions ? " with interactions" : ""}`;
  if (family === "hypotheses") return `a set of ${hypotheses.length} stated hypotheses`;
  return SHAPES[family] ?? (summary.chosen ? blend(summary.chosen) : "a model");
}

function outcome({ summary: { outcome: taken }, target }) {
  if (!taken) return null;
  const ends = [taken.lower, taken.upper].map((end) => cell(end, target.form));
  const kind = taken.kind === "bounded" ? `a number from ${ends[0]} to ${ends[1]}` : OUTCOMES[taken.kind];
  const steps = [
    taken.kind !== "real" && `taken as ${kind}`,
    // Softplus only keeps a value above its end, which the kind has told.
    !["none", "softplus"].includes(taken.transform) && `fitted on the ${scaleOf(taken)} scale`,
  ].filter(Boolean);
  return steps.length > 0 && ` The target is ${steps.join(", and ")}.`;
}

export function account(subject) {
  const { model, summary, group, time, knownError } = subject;
  const source = model.dataset_name ? ` of ${model.dataset_name}` : "";
  return el(
    "p",
    { className: "account" },
    [
      "This is ",
      shape(subject),
      `, fitted to ${counted(summary.rows_used, "row")}${source}. It predicts `,
      column(summary.target),
    ],
    summary.features.length ? [" from ", columns(summary.features), "."] : " from no other column.",
    outcome(subject),
    group && [" Rows belong together by ", column(group), "."],
    time && [" Rows are in order of ", column(time), ", and later ones are forecasts."],
    knownError && [" Each row's known error is in ", column(knownError), "."],
    model.dataset_id &&
      !subject.table && [
        " Its table did not come with it. To see effects, reasons and more plots, ",
        link("#/", "upload the table"),
        ".",
      ],
  );
}

function memberList({ summary, members }) {
  const item = ({ model_id: id, weight }) => {
    const member = members.find((each) => each.id === id);
    return el("li", {}, `${percent(weight)}: `, member ? link(`#/models/${id}`, labelOf(member)) : id);
  };
  return el("ul", { "aria-label": "Members" }, summary.members.map(item));
}

/** How the posterior was found, and the offer of a more exact way. */
export function method(subject) {
  const { model, summary, family, hasRows } = subject;
  if (summary.members) return memberList(subject);
  const { r_hat: rHat, ess } = model.diagnostics;
  const status = box("status");
  const refine = reporting(status, "", () => fit({ ...model.spec, inference: { method: "hmc" } }));
  const took = summary.seconds >= 0.05 ? `, in ${duration(summary.seconds)}` : "";
  const chains = rHat && ess && ` R-hat is ${rHat.toFixed(2)}, and the effective sample size ${Math.round(ess)}.`;
  return [
    el("p", {}, `By ${METHODS[subject.method]}${took}.`, chains, summary.chosen && ` ${summary.chosen.reason}`),
    hasRows &&
      subject.method !== "hmc" &&
      family !== "hypotheses" &&
      box(
        "actions",
        button("Refine with HMC", refine, "small"),
        quiet("It samples the posterior itself: slower, and more exact."),
      ),
    status,
  ];
}
