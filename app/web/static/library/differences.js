// How some models differ from each other.

import { capital, listing } from "../words.js";
import { aspectsOf, featuresOf, targetOf } from "./describe.js";

/** The page's names for settings that a model's few words leave out. */
const NAMES = {
  dataset_id: "Stored table",
  leave_out: "Left out",
  "noise.sd": "Standard deviation",
  "noise.extra": "More scatter on top",
  "outcome.lower": "Lowest possible",
  "outcome.upper": "Highest possible",
  "outcome.levels": "Classes in order",
  "censored.side": "Side of the bounds",
  "inference.draws": "Draws",
  "inference.warmup": "Steps of warm-up",
};
const nameFor = (path) => NAMES[path] ?? capital(path.replace(/^family\.(parameters\.)?/, "").replace(/[._]/g, " "));

/** A request's settings as pairs such as ["Prior precision", "2"]. */
function settings(value, path = "") {
  if (!value || typeof value !== "object" || Array.isArray(value)) return [[nameFor(path), String(value ?? "")]];
  return Object.entries(value).flatMap(([name, part]) => settings(part, path ? `${path}.${name}` : name));
}

function differing(descriptions) {
  const aspects = [...new Set(descriptions.flatMap(Object.keys))];
  const varied = aspects.filter((aspect) => new Set(descriptions.map((each) => each[aspect] || "")).size > 1);
  return descriptions.map((each) => varied.filter((aspect) => each[aspect]).map((aspect) => [aspect, each[aspect]]));
}

/** For each model, the pairs of an aspect and its words, where any differ. Defaults are left out. */
export function differences(models) {
  const everywhere = (name) => models.every((model) => featuresOf(model).includes(name));
  const sameTable = models.every(({ dataset_id: id }) => id === models[0].dataset_id);
  const described = models.map((model) => {
    const [all, own] = [
      featuresOf(model),
      featuresOf(model)
        .filter((name) => !everywhere(name))
        .toSorted(),
    ];
    const shared = all.length - own.length;
    return {
      Table: !sameTable && `${model.dataset_name ?? "unnamed"}, ${model.summary?.rows_used ?? "?"} rows`,
      Target: targetOf(model),
      Features:
        listing(
          shared > 4 ? [`the ${shared} that all have`, ...own] : [...all.filter(everywhere).toSorted(), ...own],
        ) || "none",
      ...aspectsOf(model),
    };
  });
  const found = differing(described);
  if (new Set(found.map(String)).size === models.length) return found;
  // Some differ only in a detail, such as a prior.
  const twins = (index) => models.filter((_, other) => String(found[other]) === String(found[index]));
  return found.map((pairs, index) => {
    const alike = twins(index);
    return [
      ...pairs,
      ...differing(alike.map(({ spec }) => Object.fromEntries(settings(spec))))[alike.indexOf(models[index])],
    ];
  });
}
