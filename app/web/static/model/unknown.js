// The unknown feature behind some readings of the target, as in a calibration.

import { call } from "../api.js";
import { box, el, field, fill, more, quiet } from "../dom.js";
import { chance, figure } from "../format.js";
import { cautions, onRequest } from "./answer.js";
import { choice, entry, read, reject } from "./entries.js";
import { headline, number, range, setting, spreadOf } from "./figures.js";
import { questionOffers } from "./offers.js";
import { pictureFold } from "./picture.js";
import { rowEntries, rowOf } from "./row.js";

const PRIORS = [
  ["auto", "As the table's values are"],
  ["flat", "Evenly"],
];

function solved(feature, { solutions, searched }) {
  const within = (each) => [
    "9 times in 10: ",
    el(
      "strong",
      {},
      range(each.lower, each.upper, (end) => figure(end, spreadOf(each), feature.form)),
    ),
  ];
  const middle = (each) => number(figure(each.median, spreadOf(each), feature.form));
  if (solutions.length === 1) return headline(feature.name, middle(solutions[0]), el("p", {}, within(solutions[0])));
  if (!solutions.length) {
    return headline(
      feature.name,
      "No value fits",
      el(
        "p",
        {},
        "Searched from ",
        range(searched.lower, searched.upper, (end) => setting(end, feature)),
        ".",
      ),
    );
  }
  const items = solutions.map((each) =>
    el(
      "li",
      {},
      el("strong", {}, middle(each)),
      `, with a chance of ${chance(each.probability)}. If so, `,
      within(each),
    ),
  );
  return headline(feature.name, `${solutions.length} values fit`, el("ul", {}, items));
}

function build(subject, unknowns) {
  const { model, target, summary } = subject;
  const likeliest = unknowns.toSorted((a, b) => (summary.relevance[b.name] ?? 0) - (summary.relevance[a.name] ?? 0))[0];
  const which = choice(
    subject,
    "unknown/feature",
    unknowns.map(({ name }) => name),
    likeliest.name,
  );
  const hint = "Repeats of one unknown go one to a line.";
  const readings = entry(subject, "unknown/readings", target, { label: `Reading of ${target.name}`, many: true, hint });
  const prior = choice(subject, "unknown/prior", PRIORS);
  const [known, searching] = [box(""), box("entries")];
  let [feature, others, ends] = [null, [], []];

  function follow() {
    feature = unknowns.find(({ name }) => name === which.value);
    others = rowEntries(subject, "unknown/row", { without: feature.name });
    ends = [
      ["Search from", feature.lower],
      ["Search to", feature.upper],
    ].map(([label, end]) =>
      entry(subject, `unknown/${label}/${feature.name}`, feature, {
        label,
        limit: true,
        placeholder: setting(end, feature),
      }),
    );
    fill(
      known,
      others.length > 0 &&
        el(
          "fieldset",
          {},
          el("legend", {}, "What else is known"),
          box(
            "entries",
            others.map(({ node }) => node),
          ),
        ),
    );
    fill(
      searching,
      ends.map(({ node }) => node),
      field("Unknowns are spread", prior),
    );
  }
  which.addEventListener("input", follow);
  follow();

  const offers = questionOffers(subject, {
    lower: () => ends[0].control,
    upper: () => ends[1].control,
    prior: () => prior,
  });
  const fields = [
    box("entries", field("The unknown", which), readings.node),
    known,
    more("Where to search", searching),
  ];
  async function invert(signal) {
    const valueOf = await read([readings, ...others, ...ends], signal);
    if (!valueOf.all(readings).length || valueOf.all(readings).includes(null)) {
      reject(readings, `Type the ${target.name} that you measured.`);
    }
    const [lower, upper] = ends.map(valueOf);
    const json = {
      feature: feature.name,
      readings: readings.texts(),
      row: rowOf(others, valueOf),
      lower,
      upper,
      prior: prior.value,
    };
    const path = `models/${model.id}/inversions`;
    const answer = await call(path, { json, signal });
    return [
      solved(feature, answer),
      cautions(subject, answer.warnings, { offers }),
      pictureFold(subject, { path, json, alt: `The readings on the curve of ${target.name} along ${feature.name}` }),
    ];
  }
  return [
    quiet(`You measured ${target.name}, and want the value of a feature that gave it.`),
    onRequest(subject, "Find it", fields, invert, offers),
  ];
}

export function unknownPart(subject) {
  const unknowns = subject.features.filter(({ name, kind }) => kind === "number" && name !== subject.time);
  if (subject.classes || !unknowns.length) return null;
  return {
    name: "Find an unknown",
    hint: "From a reading, as with a calibration curve",
    build: () => build(subject, unknowns),
  };
}
