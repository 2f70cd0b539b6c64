// What each remedy is called on this page. The service names a request's field; a reader sees a control.

import { counted } from "./format.js";

export const quoted = (value) => [value].flat().map((each) => `“${each}”`).join(", ");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

export const DELIMITERS = { ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space" };
export const OUTCOMES = {
  real: "any number",
  positive: "a number above 0",
  nonnegative: "0 or more",
  count: "a count",
  bounded: "a number in a range",
  ordinal: "ordered classes",
};
export const FAMILIES = {
  auto: "the best blend",
  linear: "straight lines",
  polynomial: "a polynomial",
  gaussian_process: "a Gaussian process",
  network: "a neural network",
  curve: "an equation",
};
export const NOISES = {
  gaussian: "even",
  student_t: "even, with outliers",
  heteroscedastic: "uneven",
  heteroscedastic_student_t: "uneven, with outliers",
};
export const METHODS = {
  laplace: "Laplace",
  hmc: "HMC",
  metropolis: "Metropolis",
  map: "MAP",
  grid: "a grid",
  importance: "importance sampling",
  exact: "enumeration",
};

/** For each field: the words when the user must choose, and those for a given value. */
const WORDS = {
  delimiter: ["Choose what is between cells", (mark) => `Split cells at each ${DELIMITERS[mark]?.toLowerCase() ?? quoted(mark)}`],
  decimal: ["Choose the decimal mark", (mark) => `Read a ${mark === "," ? "comma" : "point"} as the decimal mark`],
  header: ["Say what the first row is", (names) => `Take the first row as ${names ? "names" : "values"}`],
  skip: ["Skip lines above the header", (lines) => (lines ? `Skip ${counted(lines, "line")} above the header` : "Skip no lines")],
  skip_below: ["Skip lines under the header", (lines) => (lines ? `Skip ${counted(lines, "line")} under the header` : "Keep the lines under the header")],
  sheet: ["Choose a sheet", (name) => `Read the sheet ${quoted(name)}`],
  missing: ["Say what stands for no value", (codes) => `Take ${quoted(codes)} as no value`],
  date_format: ["Choose how dates are written", (pattern) => `Read dates as ${datePattern(pattern)}`],
  encoding: ["Choose the text encoding", (name) => `Read the text as ${name}`],
  comment: ["Say what starts a comment", (mark) => (mark ? `Take ${quoted(mark)} lines as comments` : "Take no line as a comment")],

  target: ["Choose what to predict", (name) => `Predict ${quoted(name)}`],
  features: ["Choose the features", () => "Change the features"],
  categorical: ["Make a column a category", (names) => `Make ${quoted(names)} a category`],
  group: ["Choose the group", (name) => (name ? `Make ${quoted(name)} the group` : "Use no group")],
  time: ["Choose the time", (name) => (name ? `Make ${quoted(name)} the time` : "Use no time")],
  censored: ["Choose the censoring flag", (flag) => (flag ? `Make ${quoted(flag.column)} the censoring flag` : "Use no censoring flag")],
  task: ["Say what the target is", (task) => `Predict ${task === "regression" ? "a number" : "classes"}`],
  outcome: ["Say what the target is", (kind) => (OUTCOMES[kind] ? `Take the target as ${OUTCOMES[kind]}` : "Work out what the target is")],
  "outcome.transform": ["Choose the scale", (scale) => ({ log: "Fit in logs", none: "Fit without logs" })[scale] ?? "Work out the scale"],
  family: ["Choose the shape of the model", (kind) => `Fit ${FAMILIES[kind] ?? kind}`],
  "family.formula": ["Change the equation"],
  "family.parameters": ["Set bounds or starts"],
  noise: ["Choose the scatter", (kind) => (NOISES[kind] ? `Take the scatter as ${NOISES[kind]}` : kind === "known" ? "Use the known errors" : "Work out the scatter")],
  inference: ["Choose the method", (method) => `Fit by ${METHODS[method] ?? method}`],
  effort: ["Choose the effort", (effort) => `Fit with ${effort} effort`],
};

/** `%d/%m/%Y` as day/month/year. */
export function datePattern(pattern) {
  const parts = { d: "day", m: "month", b: "month", B: "month", Y: "year", y: "year", H: "hour", M: "minute", S: "second" };
  return pattern.replace(/%(\w)/g, (whole, letter) => parts[letter] ?? whole);
}

/** What a remedy's control says, or undefined if the page has no words for its field. */
export function wordsFor({ field = "", value }) {
  const name = field.replace(/\.(kind|method)$/, "").replace(/^(family\.parameters)\..*/, "$1");
  const [choose, set] = WORDS[name] ?? [];
  return value === undefined ? choose : set?.(value?.kind ?? value?.method ?? value);
}
