// Figures on the page: numbers that are never split, ranges, bars, and a prediction.

import { box, el, more, quiet } from "../dom.js";
import { cell, chance, figure } from "../format.js";

/** The width of a Gaussian's 90% range, in standard deviations. */
const RANGE_IN_SDS = 3.29;
const FIRST_ROWS = 6;

export const number = (text) => el("span", { className: "number" }, text);

/** The error bar that decides an estimate's digits. A heavy tail inflates `sd`, but not the range. */
export const spreadOf = ({ lower, upper, sd }) => (upper - lower) / RANGE_IN_SDS || sd;

export const range = (lower, upper, write) => [number(write(lower)), " to ", number(write(upper))];

/** A level as it was in the table: the service names those of a column of numbers in its own way. */
export const levelValue = (level, form) =>
  Number.isInteger(form?.decimals) && Number.isFinite(Number(level)) ? Number(level) : level;

/** A feature's value that the service worked out. A number keeps about a thousandth of its range. */
export function setting(value, { form, levels, lower, upper } = {}) {
  if (levels) return cell(levelValue(value, form), form);
  if (typeof value !== "number" || !(lower < upper)) return cell(value, form);
  const width = upper - lower;
  if (Math.abs(value) < 1e-9 * width) return cell(0, form);
  return cell(value, form, Math.min(width / 500, Math.abs(value) / 100));
}

/** The same as a node, in which a number is never split across lines. */
export const shownSetting = (value, feature) =>
  typeof value === "number" ? number(setting(value, feature)) : setting(value, feature);

/** How to write a prediction's figures. Near a target's end, a range keeps the digits that tell it from that end. */
export function writer(prediction, { summary: { outcome, target_form: form } }) {
  const spread = spreadOf(prediction);
  const ends = !outcome || outcome.kind === "real" ? [] : [outcome.lower ?? 0, outcome.upper ?? Infinity];
  return (value) => {
    const exact = ends.includes(value) || (outcome?.kind === "count" && Number.isInteger(value) && spread < 100);
    if (exact) return cell(value, form);
    return figure(value, Math.min(spread, ...ends.map((end) => Math.max(Math.abs(value - end), spread / 100))), form);
  };
}

/** What a chance is of. A bare label would make "the chance of 1". */
export const thatItIs = (target, label) => `that ${target} is ${label}`;

/** A prediction in a line. For classes it is the chance of `label`, by default the likeliest. */
export function briefly(prediction, model, label) {
  const { mean, median, lower, upper, probabilities } = prediction;
  const name = label ?? prediction.label;
  if (probabilities) return `${chance(probabilities[name])} ${thatItIs(model.summary.target, name)}`;
  const write = writer(prediction, model);
  return [el("strong", {}, number(write(mean ?? median))), " (", range(lower, upper, write), ")"];
}

/** The head of an answer: what it is of, its value, and what goes under that. */
export const headline = (name, value, ...under) =>
  box("headline", quiet(name), el("p", { className: "big" }, value), under);

const placed = (className, from, to) =>
  el("i", { className, style: `left: ${100 * Math.min(from, to)}%; width: ${100 * Math.abs(to - from)}%` });
const track = (className, ...marks) => el("span", { className: `track ${className}`, "aria-hidden": "true" }, marks);

/** `from` and `to` are shares of the width. */
export const bar = (from, to, className = "") => track(className, placed("length", from, to));

/** Draws values to one scale, which holds them all and zero. */
export function signedScale(values) {
  const finite = values.filter(Number.isFinite);
  const [least, most] = [Math.min(0, ...finite), Math.max(0, ...finite)];
  const at = (value) => (value - least) / (most - least || 1);
  const zero = () => placed("zero", at(0), at(0));
  return {
    bar: (value) => track(value < 0 ? "negative" : "", zero(), placed("length", at(0), at(value))),
    interval: ({ lower, mean, upper }, className) =>
      track(className, zero(), placed("whisker", at(lower), at(upper)), placed("dot", at(mean), at(mean))),
  };
}

/** About `count` rows, with the rest one click away. `show` is given some rows, and whether they are the rest. */
export function firstFew(rows, count, show) {
  const first = rows.length > count + 2 ? count : rows.length;
  const rest = rows.slice(first);
  return [show(rows.slice(0, first), false), rest.length > 0 && more(`${rest.length} more`, show(rest, true))];
}

/** Rows of a label, a bar and a figure. */
export function barList(name, rows) {
  const listed = (some) =>
    el(
      "ul",
      { className: "bars", "aria-label": name },
      some.map((row) =>
        el(
          "li",
          {},
          row.map((part) => box("", part)),
        ),
      ),
    );
  return firstFew(rows, FIRST_ROWS, listed);
}
