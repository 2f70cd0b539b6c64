// A model in a few words, and the ways in which models can differ.

import { tag } from "../dom.js";
import { percent, plusMinus } from "../format.js";
import { NARROWING } from "../model/doubts.js";
import { capital, FAMILIES, listing, METHODS, NOISES, OUTCOMES } from "../words.js";

export const VERDICTS = { ok: "Sound", doubtful: "Doubtful", unreliable: "Unreliable" };

export const targetOf = (model) => model.summary?.target ?? model.spec.target ?? "";
export const featuresOf = (model) => model.summary?.features ?? model.spec.features ?? [];

/** Whether it passed the checks, and its page still asks for care. */
export function isWarned({ diagnostics, warnings = [] }) {
  return (
    diagnostics?.verdict === "ok" && warnings.some(({ code }) => code === "target_leak" || NARROWING.includes(code))
  );
}

export function stateTag(model) {
  if (isWarned(model)) return tag("Has a warning", "doubtful");
  const { status, diagnostics } = model;
  const verdict = diagnostics?.verdict;
  return verdict ? tag(VERDICTS[verdict], verdict) : tag(capital(status), status === "failed" ? "unreliable" : "");
}

function shapeOf({ family, model_ids: members }) {
  if (!family) return `an average of ${members.length} models`;
  const { kind, degree, interactions, hidden, formula, parameters = {} } = family;
  const each = Object.entries(parameters)
    .filter(([, { by }]) => by)
    .map(([name, { by }]) => `, ${name} by ${by}`);
  const detailed = {
    auto: "automatic",
    polynomial: `a polynomial of degree ${degree}${interactions ? " with products" : ""}`,
    network: `a network of ${hidden?.join("×")} units`,
    curve: `${formula}${each.join("")}`,
  };
  return detailed[kind] ?? FAMILIES[kind] ?? kind;
}

/** What was asked for beyond the defaults, by aspect. */
export function aspectsOf({ spec }) {
  const { outcome, noise, censored, inference } = spec;
  return {
    Shape: shapeOf(spec),
    Categories: spec.categorical?.length > 0 && listing(spec.categorical, 4),
    Group: spec.group,
    Time: spec.time,
    "Known error": noise?.column,
    "Censoring flag": censored && `${censored.column} = ${censored.value}`,
    Outcome: OUTCOMES[outcome?.kind] ?? { regression: "a number", classification: "classes" }[spec.task],
    Scale: { log: "logs", none: "as it is" }[outcome?.transform],
    Scatter: NOISES[noise?.kind],
    Method: inference?.method !== "laplace" && METHODS[inference?.method],
    Effort: spec.effort === "quick" && "quick",
    Seed: spec.seed > 0 && String(spec.seed),
  };
}

/** "straight lines · group: batch" */
export function recipeOf(model) {
  const { Shape: shape, ...rest } = aspectsOf(model);
  const others = Object.entries(rest).filter(([, words]) => words);
  return [shape, ...others.map(([aspect, words]) => `${aspect.toLowerCase()}: ${words}`)].join(" · ");
}

/** "strength from hours and kiln" */
export function questionOf(model) {
  const features = featuresOf(model);
  return features.length ? `${targetOf(model)} from ${listing(features, 4)}` : targetOf(model);
}

/** Enough to tell a model from its neighbours in one line. */
export function labelOf(model) {
  const named = model.names.length ? `${listing(model.names)}: ` : "";
  return `${named}${questionOf(model)} (${[model.dataset_name, recipeOf(model)].filter(Boolean).join(" · ")})`;
}

/** How well it predicts rows that it did not learn from, by its own `validation` or a comparison's `scores`. */
export function scoreOf(model, scores = model.summary?.validation) {
  const where = { groups: " on new groups", time: " in forecasts" }[scores?.scheme] ?? "";
  if (Number.isFinite(scores?.accuracy)) return `${percent(scores.accuracy)} right${where}`;
  return Number.isFinite(scores?.rmse) ? plusMinus(scores.rmse, model.summary.target_form) + where : "";
}
