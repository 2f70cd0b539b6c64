// What each feature may be set to, in a search for settings.

import { box, el, more, quiet } from "../dom.js";
import { cell } from "../format.js";
import { entry, reject } from "./entries.js";
import { setting } from "./figures.js";
import { hasRange } from "./row.js";

/** Time is no setting: it is held at its latest, unless another is typed. */
export const canBeSet = ({ features, time }) => features.some(({ name }) => name !== time);

/** A column of whole numbers, such as a count of rooms, is set to whole numbers. One of two or three values may be a code. */
function usualStep({ form, lower, upper }) {
  const unit = form.percent ? 0.01 : 1;
  return form.decimals === 0 && !form.time && upper - lower > 2 * unit ? unit : null;
}

function featureEntries(subject, key, feature) {
  const one = (label, options) =>
    entry(subject, `${key}/${label}/${feature.name}`, feature, { label, limit: true, ...options });
  if (feature.levels) return { value: one("Hold at", { placeholder: "any" }) };
  if (feature.name === subject.time) return { value: one("Hold at", { start: cell(feature.upper, feature.form) }) };
  return {
    lower: one("From", { placeholder: setting(feature.lower, feature) }),
    upper: one("To", { placeholder: setting(feature.upper, feature) }),
    ...(feature.kind === "number" && {
      step: one("In steps of", { placeholder: cell(usualStep(feature), feature.form) || "any" }),
    }),
  };
}

function boundOf(entries, valueOf) {
  const { lower, upper, step } = entries;
  if (step && valueOf(step) !== null && !(valueOf(step) > 0)) reject(step, "A step must be above 0.");
  if (lower && valueOf(lower) !== null && valueOf(upper) !== null && valueOf(lower) > valueOf(upper))
    reject(upper, "This must not be below “From”.");
  const given = Object.entries(entries).filter(([, each]) => valueOf(each) !== null);
  const bound = Object.fromEntries(given.map(([name, each]) => [name, valueOf.sent(each)]));
  const usual = step && usualStep(step.column);
  const onSteps = [bound.lower ?? 0, bound.upper ?? 0].every(
    (end) => Math.abs(end / usual - Math.round(end / usual)) < 1e-9,
  );
  return usual && onSteps ? { step: usual, ...bound } : bound;
}

/** Its `node`, the `entries` to read, and then the request's `bounds`. */
export function boundsFields(subject, key) {
  const each = subject.features.map((feature) => [feature, featureEntries(subject, key, feature)]);
  const entries = each.flatMap(([, own]) => Object.values(own));
  const rows = each.map(([{ name }, own]) =>
    el(
      "fieldset",
      { className: "bound" },
      el("legend", {}, name),
      box(
        "entries",
        Object.values(own).map(({ node }) => node),
      ),
    ),
  );
  const node = more(
    "What can be set",
    quiet("By default, anything in the table's range. To hold a feature, give it the same value twice."),
    rows,
  );
  node.open = entries.some(({ control, column }) => control.value || !(column.levels || hasRange(column)));
  const bounds = (valueOf) =>
    each.map(([{ name }, own]) => [name, boundOf(own, valueOf)]).filter(([, bound]) => Object.keys(bound).length);
  return { node, entries, bounds: (valueOf) => Object.fromEntries(bounds(valueOf)) };
}
