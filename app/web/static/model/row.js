// The fields of one row: each feature, and any group or known error.

import { el } from "../dom.js";
import { cell } from "../format.js";
import { entry } from "./entries.js";
import { range, setting } from "./figures.js";

/** With more features than this, sliders would push the answer out of sight. */
const MOST_SLIDERS = 6;

export const hasRange = ({ lower }) => lower !== null && lower !== undefined;

/** A date that was read may carry the model's zone, which the ends of its range leave out. */
const ordinate = (value) =>
  /^\d{4}-\d\d-\d\d/.test(value) ? Date.parse(`${value}T00:00:00`.slice(0, 19) + "Z") : value;
export const isPast = (value, feature) =>
  hasRange(feature) && value !== null && ordinate(value) > ordinate(feature.upper);
export const isOutside = (value, feature) =>
  isPast(value, feature) || (hasRange(feature) && value !== null && ordinate(value) < ordinate(feature.lower));
export const tableRange = (feature) =>
  hasRange(feature) && range(feature.lower, feature.upper, (end) => setting(end, feature));

function featureEntry(subject, key, feature) {
  const isTime = feature.name === subject.time;
  // The ends in the hint are rounded, so a value that was copied from there is still inside.
  const beyond = (value) =>
    isOutside(value, feature) &&
    ![feature.lower, feature.upper].some((end) => setting(end, feature) === cell(value, feature.form));
  return entry(subject, `${key}/${feature.name}`, feature, {
    start: feature.levels
      ? (feature.typical ?? "")
      : isTime
        ? cell(feature.upper, feature.form)
        : setting(feature.typical, feature),
    placeholder: "unknown",
    hint: hasRange(feature) && [tableRange(feature), isTime && ". Later is a forecast."],
    remark: (value) => beyond(value) && !(isTime && isPast(value, feature)) && "Outside the table's range",
  });
}

/** For pointers. The field does the same by keyboard. */
function addSlider(each) {
  const {
    control,
    column: { lower, upper, typical, form },
  } = each;
  const step = Math.max(
    10 ** Math.floor(Math.log10((upper - lower) / 50)),
    form?.decimals === 0 && !form.time ? (form.percent ? 0.01 : 1) : 0,
  );
  const ends = { min: Math.ceil(lower / step), max: Math.floor(upper / step), value: typical / step };
  const slider = el("input", { type: "range", ...ends, tabIndex: -1, "aria-hidden": "true" });
  slider.oninput = (event) => {
    event.stopPropagation();
    control.value = cell(slider.value * step, form, step);
    control.dispatchEvent(new Event("input", { bubbles: true }));
  };
  control.after(slider);
  each.follow = (value) => typeof value === "number" && (slider.value = value / step);
}

function otherEntries(subject, key) {
  const { group, knownError, summary, features, formOf } = subject;
  const groups = (summary.group_levels ?? []).map((level) => setting(level, { levels: true, form: formOf(group) }));
  const others = [
    group && [
      { name: group, kind: "category" },
      "a new group",
      groups.length > 0 && `Empty for a new one, or a known one such as ${groups[0]}`,
      groups,
    ],
    knownError && [
      { name: knownError, kind: "number", form: formOf(knownError) },
      "none",
      "The measurement's known error",
    ],
  ];
  return others
    .filter((other) => other && !features.some(({ name }) => name === other[0].name))
    .map(([column, placeholder, hint, known]) =>
      entry(subject, `${key}/${column.name}`, column, { placeholder, hint, known }),
    );
}

export function rowEntries(subject, key, { without, sliders } = {}) {
  const own = subject.features
    .filter(({ name }) => name !== without)
    .map((feature) => featureEntry(subject, key, feature));
  if (sliders && own.length <= MOST_SLIDERS) {
    own.filter(({ column }) => column.kind === "number" && column.lower < column.upper).forEach(addSlider);
  }
  return [...own, ...otherEntries(subject, key)];
}

/** The row to send, once `valueOf` has read it. */
export const rowOf = (entries, valueOf) =>
  Object.fromEntries(entries.map((each) => [each.column.name, valueOf.sent(each)]));
