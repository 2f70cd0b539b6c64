// What each remedy is called on this page. The service names a request's field; a reader sees a control.

import { counted } from "./format.js";
import { DELIMITERS, FAMILIES, METHODS, NOISES, OUTCOMES, quoted } from "./words.js";

/**
 * For each field, the words when the user must `choose`, when a value is `set`, when the field is
 * `unset`, and when items are added or removed. Only a field that has a control can be chosen.
 */
const WORDS = {
  delimiter: {
    choose: "Choose what is between cells",
    set: (mark) => `Split cells at each ${DELIMITERS[mark]?.toLowerCase() ?? quoted(mark)}`,
  },
  decimal: {
    choose: "Choose the decimal mark",
    set: (mark) => `Read a ${mark === "," ? "comma" : "point"} as the decimal mark`,
  },
  header: {
    choose: "Say what the first row is",
    set: (names) => `Take the first row as ${names ? "names" : "values"}`,
  },
  skip: {
    choose: "Set the lines above the header",
    set: (lines) => (lines ? `Skip ${counted(lines, "line")} above the header` : "Skip no lines"),
  },
  skip_below: {
    choose: "Set the lines under the header",
    set: (lines) => (lines ? `Skip ${counted(lines, "line")} under the header` : "Keep the lines under the header"),
  },
  sheet: { choose: "Choose a sheet", set: (name) => `Read the sheet ${quoted(name)}` },
  missing: {
    choose: "Say what stands for no value",
    add: (codes) => (codes.includes("") ? "Keep it as a label" : `Take ${quoted(codes)} as no value`),
    remove: (codes) => `Keep ${quoted(codes)} as a value`,
  },
  date_format: { choose: "Say how dates are written", set: (pattern) => `Read dates as ${datePattern(pattern)}` },
  encoding: { choose: "Choose the text encoding", set: (name) => `Read the text as ${name}` },
  comment: {
    choose: "Say what starts a comment",
    set: (mark) => (mark ? `Take ${quoted(mark)} lines as comments` : "Take no line as a comment"),
  },

  target: { choose: "Choose what to predict", set: (name) => `Predict ${quoted(name)}` },
  features: {
    choose: "Choose the features",
    unset: "Use the usual features",
    add: (names) => `Use ${quoted(names)}`,
    remove: (names) => `Leave out ${quoted(names)}`,
  },
  leave_out: {
    choose: "Leave a column out",
    add: (names) => `Leave out ${quoted(names)}`,
    remove: (names) => `Use ${quoted(names)}`,
  },
  categorical: {
    choose: "Make a column a category",
    add: (names) => `Make ${quoted(names)} a category`,
    remove: (names) => `Take ${quoted(names)} as numbers`,
  },
  group: { choose: "Choose the group", set: (name) => `Make ${quoted(name)} the group`, unset: "Use no group" },
  time: { choose: "Choose the time", set: (name) => `Order the rows by ${quoted(name)}`, unset: "Use no time" },
  censored: {
    choose: "Choose the censoring flag",
    set: ({ column }) => `Make ${quoted(column)} the censoring flag`,
    unset: "Use no censoring flag",
  },
  "censored.value": { choose: "Say which value marks a bound" },
  task: {
    choose: "Say what the target is",
    set: (task) => `Predict ${task === "regression" ? "a number" : "classes"}`,
    unset: "Work out what the target is",
  },
  outcome: {
    choose: "Say what the target is",
    set: (kind) => `Take the target as ${OUTCOMES[kind] ?? "it seems"}`,
    unset: "Work out what the target is",
  },
  "outcome.levels": { choose: "List the classes" },
  "outcome.transform": {
    choose: "Choose the scale",
    set: (scale) => `Fit ${scale === "log" ? "in" : "without"} logs`,
    unset: "Work out the scale",
  },
  family: {
    choose: "Choose the shape of the model",
    set: (kind) => `Fit ${FAMILIES[kind] ?? kind}`,
    unset: "Let Errorbar choose the shape",
  },
  "family.formula": { choose: "Change the equation" },
  "family.parameters": { choose: "Set bounds or starts" },
  noise: {
    choose: "Choose the scatter",
    set: (kind) => `Take the scatter as ${NOISES[kind] ?? "it seems"}`,
    unset: "Work out the scatter",
  },
  "noise.sd": { choose: "Give the scatter" },
  "noise.extra": { set: (extra) => (extra ? "Learn more scatter on top" : "Use the known errors alone") },
  inference: {
    choose: "Choose the method",
    set: (method) => `Fit by ${METHODS[method] ?? method}`,
    unset: "Use the usual method",
  },
  "inference.draws": { choose: "Set the draws", set: (draws) => `Take ${counted(draws, "draw")}` },
  "inference.warmup": { choose: "Set the warm-up", set: (steps) => `Warm up for ${counted(steps, "step")}` },
  effort: { choose: "Choose the effort", set: (effort) => `Fit with ${effort} effort` },
};

/** `%d/%m/%Y` as day/month/year. */
function datePattern(pattern) {
  const parts = {
    d: "day",
    m: "month",
    b: "month",
    B: "month",
    Y: "year",
    y: "year",
    H: "hour",
    M: "minute",
    S: "second",
  };
  return pattern.replace(/%(\w)/g, (whole, letter) => parts[letter] ?? whole);
}

/** What a remedy's control says, or undefined if the page has no words for its field. */
export function wordsFor({ step, field = "", value, change = "set", action }) {
  if (action === "raise_limit") return `Ask whoever runs the service to raise ${value}`;
  const name = field.replace(/\.(kind|method)$/, "").replace(/^(family\.parameters)\..*/, "$1");
  const words = (step !== "question" && WORDS[name]) || {};
  if (value === undefined) return words.choose;
  if (value === null) return words.unset ?? (step === "reading" ? "Work it out" : undefined);
  return words[change]?.(value.kind ?? value.method ?? value);
}
