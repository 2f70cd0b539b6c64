// How some models differ from each other.

import { aspectsOf, featuresOf, listing, targetOf } from "./describe.js";

/** A request's settings as pairs such as ["prior.precision", "2"]. */
function settings(value, path = "") {
  if (!value || typeof value !== "object" || Array.isArray(value)) return [[path, String(value ?? "")]];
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
  // Some differ only in what the page has no words for, such as a prior.
  const twins = (index) => models.filter((_, other) => String(found[other]) === String(found[index]));
  return found.map((pairs, index) => {
    const alike = twins(index);
    return [
      ...pairs,
      ...differing(alike.map(({ spec }) => Object.fromEntries(settings(spec))))[alike.indexOf(models[index])],
    ];
  });
}
