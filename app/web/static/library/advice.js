// Which of some compared models to use. An entry is a row of the comparison, with its `model` and `letter`.

import { listing } from "../words.js";
import { featuresOf, isWarned, VERDICTS } from "./describe.js";

/** A gap in the summed log score under this is too small for its standard error to be trusted. */
const SMALL_GAP = 4;

const verdictOf = ({ model }) => model.diagnostics.verdict;
const doubt = (entry) => Object.keys(VERDICTS).indexOf(verdictOf(entry));
const size = ({ model }) => featuresOf(model).length;

export function standing({ elpd_difference: difference, difference_se: error }) {
  if (difference === null) return "No score";
  if (difference === 0) return "Best score";
  if (error === null) return "Perhaps worse";
  if (-difference > Math.max(2 * error, SMALL_GAP)) return "Clearly worse";
  return -difference > Math.max(error, SMALL_GAP / 2) ? "Perhaps worse" : "About as good";
}

function reasonFor(choice, best, entries) {
  if (verdictOf(best) === "unreliable")
    return `${best.letter} scores best, but its verdict is unreliable. ${choice.letter} is the best of the rest.`;
  if (choice !== best && doubt(choice) < doubt(best))
    return `The rows do not show that ${best.letter} predicts better, and ${choice.letter} has the better verdict.`;
  if (choice !== best) return `It predicts about as well as ${best.letter}, with fewer features.`;
  const close = entries.filter((entry) => entry !== best && !["Clearly worse", "No score"].includes(standing(entry)));
  if (!close.length) return "It predicts clearly better than the rest.";
  return `It scores best, though its lead over ${listing(close.map(({ letter }) => letter))} may be chance.`;
}

/** `{choice, reason}`, for entries with the best first. There may be no choice. */
export function advice(entries) {
  const scored = entries.filter(({ elpd_difference: difference }) => difference !== null);
  if (!scored.length) return { reason: "These models have no rows to be scored on." };
  const usable = scored.filter((entry) => verdictOf(entry) !== "unreliable");
  if (!usable.length) return { reason: "The verdict on each of them is unreliable. Their pages say what to try." };
  // A better verdict outweighs a lead that may be chance, and fewer features one that is negligible.
  const close = usable.filter((entry) => standing(entry) !== "Clearly worse");
  const soundest = close.filter((entry) => close.every((other) => doubt(entry) <= doubt(other)));
  const tied = soundest.filter((entry) => standing(entry) !== "Perhaps worse");
  const choice = tied.toSorted((a, b) => size(a) - size(b))[0] ?? soundest[0] ?? usable[0];
  const care =
    verdictOf(choice) === "doubtful" ? "Its verdict is doubtful" : isWarned(choice.model) && "It has a warning";
  return { choice, reason: reasonFor(choice, scored[0], scored) + (care ? ` ${care}, so read its page first.` : "") };
}

/** For new groups and forecasts, only the models' own held-out scores speak, and only if they are of one kind. */
export function adviceBeyondRows(entries) {
  const testOf = ({ model: { spec, summary } }) => String([summary.validation?.scheme, spec.group, spec.time]);
  const skill = ({ model }) => model.summary.validation?.skill ?? -Infinity;
  const usable = entries.filter((entry) => verdictOf(entry) !== "unreliable");
  if (new Set(entries.map(testOf)).size > 1 || !usable.length) {
    return "That says nothing of new groups or of forecasts. For those, use a model that was told the group or the time.";
  }
  const [best] = usable.toSorted((a, b) => skill(b) - skill(a));
  const task = best.model.summary.validation.scheme === "time" ? "In forecasts" : "On new groups";
  return `${task}, which is another test, ${best.letter} did best. A small lead there may be chance.`;
}
