// A prediction that follows what is typed, with the chance of meeting a limit, and its reasons.

import { call } from "../api.js";
import { box, el, field, more, quiet } from "../dom.js";
import { cell, chance, plusMinus } from "../format.js";
import { listing } from "../words.js";
import { cautions, live } from "./answer.js";
import { choice, entry, read, reject } from "./entries.js";
import { bar, barList, headline, number, range, spreadOf, writer } from "./figures.js";
import { newGroup, NO_KNOWN_ERROR } from "./notes.js";
import { reasonsFold } from "./reasons.js";
import { isOutside, isPast, rowEntries, rowOf } from "./row.js";

/** A median this many error bars from the mean is told too. */
const SKEWED = 0.15;

function numberAnswer({ model, target }, prediction) {
  const { mean, median, lower, upper, noise_sd: noise, weight_sd: doubt } = prediction;
  const write = writer(prediction, model);
  const skewed = mean !== null && Math.abs(mean - median) > SKEWED * spreadOf(prediction);
  return [
    headline(
      `${mean === null ? "Median" : "Expected"} ${target.name}`,
      number(write(mean ?? median)),
      el("p", {}, "9 times in 10: ", el("strong", {}, range(lower, upper, write))),
    ),
    quiet(
      skewed && ["The median is ", number(write(median)), ". "],
      noise !== null &&
        doubt !== null && [
          "Measurements scatter by ",
          number(plusMinus(noise, target.form)),
          ", and the model itself is unsure by ",
          number(plusMinus(doubt, target.form)),
          ".",
        ],
    ),
  ];
}

function classAnswer({ target, classes, summary }, { label, probabilities }) {
  const order = summary.outcome ? classes : classes.toSorted((a, b) => probabilities[b] - probabilities[a]);
  return [
    headline(
      `Likeliest ${target.name}`,
      label ?? "–",
      el("p", {}, "Its chance: ", el("strong", {}, chance(probabilities[label] ?? null))),
    ),
    barList(
      "Chances",
      order.map((name) => [name, bar(0, probabilities[name]), chance(probabilities[name])]),
    ),
  ];
}

const limitLine = (words, share) =>
  el("p", { className: "limit" }, "Chance of ", words, ": ", el("strong", {}, chance(share)));

/** Limits on the target: their fields, the thresholds to ask for, and the chance in words. */
function numberLimits(subject) {
  const ends = ["Above", "At most"].map((label) =>
    entry(subject, `limit/${label}`, subject.target, { label, limit: true, placeholder: "no limit" }),
  );
  const written = (value) => number(cell(value, subject.target.form));
  return {
    entries: ends,
    fields: ends.map(({ node }) => node),
    used: ends.some(({ control }) => control.value),
    thresholds(valueOf) {
      const given = ends.map(valueOf).filter((value) => value !== null);
      if (given[0] >= given[1]) reject(ends[1], "This must be more than the lower limit.");
      return given;
    },
    line({ probability_above: chances }, valueOf) {
      const [above, most] = ends.map(valueOf);
      if (!chances.length || chances.includes(null)) return null;
      const words = [
        above !== null && ["being above ", written(above)],
        most !== null && [above === null ? "being at most " : " and at most ", written(most)],
      ];
      return limitLine(words, (above === null ? 1 : chances[0]) - (most === null ? 0 : chances.at(-1)));
    },
  };
}

function gradeLimits(subject) {
  const { classes } = subject;
  const least = choice(subject, "limit/least", [["", "No limit"], ...classes.slice(1)]);
  const total = (probabilities) =>
    classes.slice(classes.indexOf(least.value)).reduce((sum, name) => sum + probabilities[name], 0);
  return {
    entries: [],
    fields: field("At least", least),
    used: Boolean(least.value),
    thresholds: () => [],
    line: ({ probabilities }) => least.value && limitLine(`at least ${least.value}`, total(probabilities)),
  };
}

/** Where a row leaves the table, as warnings. */
function outsideNotes(subject, entries, valueOf, { extrapolating }) {
  const later = entries.find((each) => each.column.name === subject.time && isPast(valueOf(each), each.column));
  const names = entries
    .filter((each) => each !== later && isOutside(valueOf(each), each.column))
    .map(({ column }) => column.name);
  const where = names.length ? `lies outside the table in ${listing(names)}` : !later && "is unlike any in the table";
  return [
    later && "This is a forecast. It holds only if the past pattern goes on.",
    extrapolating && where && `This row ${where}, so the answer is a guess from the model's shape.`,
  ]
    .filter(Boolean)
    .map((statement) => ({ statement }));
}

function build(subject, onRequest) {
  const { model, classes, summary, group, knownError } = subject;
  const entries = rowEntries(subject, "predict", { sliders: true });
  const limits = !classes ? numberLimits(subject) : summary.outcome && gradeLimits(subject);
  const reasons = reasonsFold(subject);

  async function predict(signal) {
    const valueOf = await read([...entries, ...(limits?.entries ?? [])], signal);
    for (const each of entries) each.follow?.(valueOf(each));
    const [row, thresholds] = [rowOf(entries, valueOf), limits?.thresholds(valueOf) ?? []];
    const json = { rows: [row], ...(thresholds.length && { thresholds }) };
    onRequest(json);
    const {
      predictions: [found],
      warnings,
    } = await call(`models/${model.id}/predictions`, { json, signal });
    signal.throwIfAborted();
    reasons?.explain(row, found);
    // An empty field already says what it stands for.
    const plain = [group && row[group] === null && "new_group", knownError && "known_error_missing"];
    const notes = warnings.filter(({ code }) => !plain.includes(code) && code !== "extrapolating");
    const [head, ...rest] = (classes ? classAnswer : numberAnswer)(subject, found);
    return [
      head,
      limits?.line(found, valueOf),
      cautions(subject, [...outsideNotes(subject, entries, valueOf, found), ...notes]),
      rest,
      group && row[group] === null && quiet(newGroup(subject)),
      knownError && row[knownError] === null && quiet(NO_KNOWN_ERROR),
    ];
  }

  const limitFold =
    limits && Object.assign(more("Chance of meeting a limit", box("entries", limits.fields)), { open: limits.used });
  const { inputs, answer } = live(
    subject,
    [
      box(
        "entries",
        entries.map(({ node }) => node),
      ),
      limitFold,
    ],
    predict,
  );
  inputs.addEventListener("input", () => reasons?.outdate());
  answer.ariaLive = "polite";
  return box("asked", inputs, box("answered", answer, reasons?.node));
}

/** `onRequest` is told the body of each request. */
export const predictPart = (subject, onRequest) => ({ name: "Predict", build: () => build(subject, onRequest) });
