// The best settings for a goal, within bounds and under limits.

import { call } from "../api.js";
import { box, el, field, quiet } from "../dom.js";
import { chance } from "../format.js";
import { cautions, onRequest } from "./answer.js";
import { boundsFields, canBeSet } from "./bounds.js";
import { choice, classChoice, entry, read, reject } from "./entries.js";
import { briefly, shownSetting } from "./figures.js";
import { limitFields } from "./limits.js";
import { searchNotes } from "./notes.js";
import { questionOffers } from "./offers.js";
import { pictureFold } from "./picture.js";

const NUMBER_GOALS = [
  ["maximize", "As high as possible"],
  ["minimize", "As low as possible"],
  ["target", "A given value"],
];
const CLASS_GOALS = [
  ["maximize", "As likely as possible"],
  ["minimize", "As unlikely as possible"],
];
const ONLY_LIMITS = ["", "Only meet the limits"];

function found(subject, { row, prediction, probability, constraints }, required, label) {
  const { model, target } = subject;
  const features = [model, ...required.map((each) => each.model)].flatMap(({ summary }) => summary.feature_details);
  const settings = Object.entries(row).map(([name, value]) =>
    box(
      "",
      el("dt", {}, name),
      el(
        "dd",
        {},
        shownSetting(
          value,
          features.find((feature) => feature.name === name),
        ),
      ),
    ),
  );
  const met = required.map(({ model: own, words, asked }, k) =>
    el(
      "li",
      {},
      `Chance that ${own.summary.target} ${words}: `,
      el("strong", {}, chance(constraints[k].probability)),
      !asked.label && [". Expected: ", briefly(constraints[k].prediction, own)],
    ),
  );
  return box(
    "headline",
    el("dl", { className: "settings" }, settings),
    prediction &&
      el(
        "p",
        {},
        subject.classes ? "A chance of " : `Expected ${target.name}, with its 90% range: `,
        briefly(prediction, model, label),
      ),
    met.length > 0 && el("ul", {}, met),
    met.length > 1 && el("p", {}, "Chance of meeting all the limits: ", el("strong", {}, chance(probability))),
  );
}

function build(subject) {
  const { model, target, classes } = subject;
  const goal = choice(subject, "best/goal", [...(classes ? CLASS_GOALS : NUMBER_GOALS), ONLY_LIMITS]);
  const label = classChoice(subject, "best/class");
  const value = entry(subject, "best/value", target, { label: "Value to reach", limit: true });
  const [settable, limited] = [boundsFields(subject, "best"), limitFields(subject)];

  function follow() {
    value.node.hidden = goal.value !== "target";
    limited.node.open ||= !goal.value;
  }
  goal.addEventListener("input", follow);
  follow();

  const offers = questionOffers(subject, {
    bounds: () => settable.entries[0].control,
    confidence: () => limited.confidence,
  });
  async function search(signal) {
    const [limits, aimed] = [await limited.limits(), goal.value === "target"];
    const valueOf = await read(
      [...(aimed ? [value] : []), ...settable.entries, ...limits.flatMap(({ entries }) => entries)],
      signal,
    );
    if (aimed && valueOf(value) === null) reject(value, `Type the ${target.name} that you want.`);
    const required = limits.map((limit) => limit.constraint(valueOf)).filter(Boolean);
    if (!goal.value && !required.length) throw new Error("Give a limit to meet, or choose another goal.");
    const json = {
      objective: goal.value
        ? { model_id: model.id, goal: goal.value, value: valueOf(value), label: label?.value }
        : null,
      constraints: required.map((each) => ({ model_id: each.model.id, ...each.asked })),
      bounds: settable.bounds(valueOf),
      confidence: Number(limited.confidence.value),
    };
    const answer = await call("optima", { json, signal });
    const others = required.map((each) => each.model).filter((other) => other !== model);
    return [
      found(subject, answer.optima[0], required, label?.value),
      cautions(subject, searchNotes(subject, answer.warnings), { offers, others }),
      quiet("This holds only if setting the features causes the change. Confirm it with a measurement."),
      pictureFold(subject, { path: "optima", json, alt: `${target.name} around the best settings` }),
    ];
  }
  const aim = box(
    "entries",
    label && field("Class", label),
    field(classes ? "Goal" : `Goal for ${target.name}`, goal),
    value.node,
  );
  return onRequest(subject, "Find the settings", [aim, limited.node, settable.node], search, offers);
}

export function optimaPart(subject) {
  return canBeSet(subject)
    ? { name: "Best settings", hint: "For a goal, within limits", build: () => build(subject) }
    : null;
}
