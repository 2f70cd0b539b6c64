// What to measure next: to improve the model, or to find a high or a low target.

import { call } from "../api.js";
import { box, field, quiet, table } from "../dom.js";
import { counted } from "../format.js";
import { cautions, onRequest } from "./answer.js";
import { boundsFields, canBeSet } from "./bounds.js";
import { choice, classChoice, read } from "./entries.js";
import { briefly, shownSetting } from "./figures.js";
import { searchNotes } from "./notes.js";
import { questionOffers } from "./offers.js";

const COUNTS = ["1", "2", "3", "5", "10", "20"];

function goalsOf({ classes, target, method }) {
  return [
    // One point has no doubt that a measurement could remove.
    method !== "map" && ["learn", "Improve the model"],
    ["maximize", classes ? "Find a class" : `Find a higher ${target.name}`],
    ["minimize", classes ? "Avoid a class" : `Find a lower ${target.name}`],
  ].filter(Boolean);
}

function listed({ model, features, target, classes }, suggestions, label) {
  const rows = suggestions.map(({ row, prediction }, index) => [
    `Run ${index + 1}`,
    ...features.map((feature) => shownSetting(row[feature.name], feature)),
    [briefly(prediction, model, label), prediction.extrapolating && ", a guess"],
  ]);
  const expected = classes ? "Chance" : `Expected ${target.name} (90% range)`;
  return table("Measurements to make", ["Order", ...features.map(({ name }) => name), expected], rows, "stacked");
}

function build(subject) {
  const goal = choice(subject, "next/goal", goalsOf(subject));
  const [count, label] = [choice(subject, "next/count", COUNTS, "3"), classChoice(subject, "next/class")];
  const [settable, labelField] = [boundsFields(subject, "next"), label && field("Class", label)];
  const follow = () => labelField && (labelField.hidden = goal.value === "learn");
  goal.addEventListener("input", follow);
  follow();

  const offers = questionOffers(subject, { bounds: () => settable.entries[0].control });
  async function suggest(signal) {
    const valueOf = await read(settable.entries, signal);
    const sought = goal.value === "learn" ? undefined : label?.value;
    const json = { goal: goal.value, count: Number(count.value), label: sought, bounds: settable.bounds(valueOf) };
    const { suggestions, warnings } = await call(`models/${subject.model.id}/suggestions`, { json, signal });
    return [
      box("headline", quiet(`${counted(suggestions.length, "measurement")} to make, the most useful first.`)),
      listed(subject, suggestions, sought),
      cautions(subject, searchNotes(subject, warnings), { offers }),
    ];
  }
  const aim = box("entries", field("Aim", goal), labelField, field("How many", count));
  return onRequest(subject, "Suggest", [aim, settable.node], suggest, offers);
}

export function suggestionsPart(subject) {
  return canBeSet(subject)
    ? { name: "What to measure next", hint: "The runs that would tell the most", build: () => build(subject) }
    : null;
}
