// A score as a large figure, alone or beside another.

import { box, el } from "../dom.js";
import { bar, number } from "./figures.js";

export const score = (name, value, ...under) =>
  box("score", el("h3", {}, name), el("p", { className: "big" }, value), under);

/** A figure and the one to judge it by, with bars to one scale. */
export function beside(name, values, write, { labels = ["This model", "Ignoring the features"], whole } = {}) {
  const rows = values.map((value, index) => [
    el("span", {}, labels[index]),
    bar(0, value / (whole ?? Math.max(...values)), index ? "faint" : undefined),
    number(write(value)),
  ]);
  return score(name, number(write(values[0])), box("pair", rows));
}
