// What each feature does to the target, with the rest held as it is.

import { call } from "../api.js";
import { box, el, field, fill, quiet } from "../dom.js";
import { chance, change, POINTS } from "../format.js";
import { cautions, live, onRequest } from "./answer.js";
import { choice, classChoice, entry, read } from "./entries.js";
import { barList, number, range, shownSetting, signedScale, spreadOf, thatItIs } from "./figures.js";
import { lazily } from "./parts.js";
import { tableRange } from "./row.js";

const NO_CAUSE =
  "An effect is a cause only if nothing else that matters differs with the feature, as when it was set at random.";

async function effects(subject, request, signal) {
  const { model, target, features, classes } = subject;
  const answer = await call(`models/${model.id}/effects`, { json: request, signal });
  const ranked = answer.effects.toSorted((a, b) => Math.abs(b.mean) - Math.abs(a.mean));
  const scale = signedScale(ranked.flatMap(({ lower, upper }) => [lower, upper]));
  const form = classes ? POINTS : target.form;
  const rows = ranked.map((effect) => {
    const feature = features.find(({ name }) => name === effect.feature);
    const [from, to] = [effect.from, effect.to].map((value) => shownSetting(value, feature));
    const write = (value, unit = form) => change(value, spreadOf(effect), unit);
    const clear = effect.lower > 0 || effect.upper < 0;
    return [
      [el("strong", {}, effect.feature), el("small", {}, from, " → ", to)],
      scale.interval(effect, clear ? "" : "faint"),
      [
        el("strong", {}, number(write(effect.mean))),
        el(
          "small",
          {},
          range(effect.lower, effect.upper, (end) => write(end, { ...form, suffix: "" })),
          !clear && "; may be none",
        ),
      ],
    ];
  });
  const of = classes ? `the chance ${thatItIs(target.name, answer.label)}` : target.name;
  return [
    quiet(`The change in ${of} when one feature changes and the rest stay as they are, with its 90% range.`),
    rows.length
      ? barList("Effects", rows)
      : el("p", {}, "No feature varies enough in the table to have a typical change."),
    request.feature &&
      ranked.length === 1 &&
      el("p", {}, "Chance that it is a rise: ", el("strong", {}, chance(ranked[0].probability_positive))),
    cautions(subject, answer.warnings),
    quiet(NO_CAUSE),
  ];
}

function ownChange(subject) {
  const { features } = subject;
  const [which, label] = [
    choice(
      subject,
      "change/feature",
      features.map(({ name }) => name),
    ),
    classChoice(subject, "change/class"),
  ];
  const fields = box("entries");
  let ends = [];

  function follow() {
    const feature = features.find(({ name }) => name === which.value);
    ends = ["From", "To"].map((label) =>
      entry(subject, `change/${label}/${feature.name}`, feature, {
        label,
        limit: true,
        placeholder: "typical",
        hint: tableRange(feature),
      }),
    );
    fill(
      fields,
      ends.map(({ node }) => node),
    );
  }
  which.addEventListener("input", follow);
  follow();
  const choices = box("entries", field("Feature", which), label && field("Class", label));
  return onRequest(subject, "Find the effect", [choices, fields], async (signal) => {
    const valueOf = await read(ends, signal);
    const [from, to] = ends.map(valueOf.sent);
    return effects(subject, { feature: which.value, from, to, label: label?.value }, signal);
  });
}

function build(subject) {
  const label = classChoice(subject, "effects/class");
  const { inputs, answer } = live(
    subject,
    label && box("entries", field(`On the chance that ${subject.target.name} is`, label)),
    (signal) => effects(subject, { label: label?.value }, signal),
  );
  answer.classList.add("bare");
  return [inputs, answer, lazily(subject, "change", "Ask about another change", () => ownChange(subject))];
}

export function effectsPart(subject) {
  if (!subject.hasRows || !subject.features.length) return null;
  return { name: "Effects", hint: "What a change in each feature does", build: () => build(subject) };
}
