// The parameters of a curve or a linear model, or the chances of stated hypotheses. The weights of
// any other model mean nothing singly.

import { call } from "../api.js";
import { el, quiet, table } from "../dom.js";
import { figure, percent, plusMinus } from "../format.js";
import { scaleOf } from "./account.js";
import { answerBox, cautions } from "./answer.js";
import { bar, barList, firstFew, number, range, thatItIs } from "./figures.js";

const [FIRST_ROWS, MOST_ROWS] = [10, 300];

export const hasParameters = ({ family }) => ["linear", "polynomial", "curve"].includes(family);

/** Not those of single groups, which are named like `Days[Subject=308]`. */
export const isShared = ({ group }, name) => !group || !name.includes(`[${group}=`);

/** Under a prior, each level of a category has a weight, whose range says nothing of how the levels differ. */
const hasLooseLevels = ({ model, features }) =>
  model.spec.prior.kind !== "flat" && features.some(({ levels }) => levels);

/** Whether the parameters say more to a reader than the effects do. */
export function speakForThemselves(subject) {
  const linear = ["linear", "polynomial"].includes(subject.family);
  return !linear || !(subject.classes || hasLooseLevels(subject));
}

function scaleNote({ classes, summary: { outcome }, target }) {
  if (classes && outcome) return "They are on the probit scale: a positive one favours later classes.";
  if (classes?.length === 2) return `They are changes in the log odds ${thatItIs(target.name, classes[1])}.`;
  if (classes) return "Only differences between the classes' weights are changes in log odds.";
  if (outcome && outcome.transform !== "none") return `They are on the ${scaleOf(outcome)} scale of ${target.name}.`;
  if (outcome && outcome.kind !== "real") return "They are those of the underlying number, before rounding or any end.";
  return null;
}

/** What a reader must know to read the figures. */
function notes(subject, names) {
  const { model, features, target, family, method } = subject;
  const forms = [target, ...features].map(({ form }) => form);
  const shrunk = family !== "curve" && model.spec.prior.kind !== "flat";
  return [
    family === "linear" &&
      !scaleNote(subject) &&
      `A weight is the change in ${target.name} for one unit of its feature, with the rest held.`,
    family !== "curve" && scaleNote(subject),
    forms.some((form) => form?.percent) && "Percentages count as fractions: 55% is 0.55.",
    forms.some((form) => form?.time) && "Times count in hours.",
    features.some(({ kind }) => kind === "date") && "Dates count in days.",
    shrunk && "The prior draws weights towards zero.",
    shrunk &&
      hasLooseLevels(subject) &&
      "Only differences between a category's levels have a meaning: Effects gives them.",
    names.some((name) => name.endsWith("[log_variance]")) && "Those marked [log_variance] give the size of the noise.",
    method === "map" && "MAP keeps one point, and gives no ranges.",
    family !== "curve" && "A weight is no proof of cause.",
  ]
    .filter(Boolean)
    .join(" ");
}

function spreads({ summary: { group_sd: between, outcome }, group }, form) {
  const each = Object.entries(between ?? {}).map(([name, sd], index) => [
    index > 0 && ", ",
    number(plusMinus(sd, form)),
    ` in ${name}`,
  ]);
  const scale = outcome && outcome.transform !== "none" ? `, on the ${scaleOf(outcome)} scale` : "";
  return each.length > 0 && el("p", {}, `One ${group} differs from the average by `, each, `${scale}.`);
}

function weights(subject, posterior) {
  const { summary, target, method } = subject;
  const form = { decimal: target.form?.decimal ?? "." };
  const estimates = new Map(summary.parameters?.map(({ name, estimate }) => [name, estimate]));
  const places = [...posterior.names.keys()].filter((k) => isShared(subject, posterior.names[k]));
  const rows = places.slice(0, MOST_ROWS).map((k) => {
    const [name, sd] = [posterior.names[k], method === "map" ? null : posterior.sd[k]];
    const write = (value) => figure(value, sd, form);
    const estimate = el("strong", {}, number(write(estimates.get(name) ?? posterior.mean[k])));
    return [
      name,
      [estimate, sd !== null && [" ", number(plusMinus(sd, form))]],
      method === "map" ? "–" : range(posterior.lower[k], posterior.upper[k], write),
    ];
  });
  const listed = (some, rest) =>
    table(rest ? "More estimates" : "Estimates", ["Parameter", "Estimate", "90% range"], some, "stacked");
  return [
    firstFew(rows, FIRST_ROWS, listed),
    places.length > rows.length && quiet(`These are the first ${MOST_ROWS} of ${places.length}.`),
    spreads(subject, form),
    quiet(notes(subject, posterior.names)),
  ];
}

function hypotheses({ names, probability }) {
  const ranked = [...names.keys()].sort((a, b) => probability[b] - probability[a]);
  return [
    quiet("The chance of each, given the rows and that one of them is true."),
    barList(
      "Chances of the hypotheses",
      ranked.map((k) => [names[k], bar(0, probability[k]), percent(probability[k])]),
    ),
  ];
}

function build(subject) {
  const answer = answerBox(subject, async (signal) => {
    const posterior = await call(`models/${subject.model.id}/posterior`, { signal });
    // The notes have told the scale.
    const others = posterior.warnings.filter(({ code }) => code !== "transformed_scale");
    return [posterior.probability ? hypotheses(posterior) : weights(subject, posterior), cautions(subject, others)];
  });
  answer.node.classList.add("bare");
  answer.ask();
  return answer.node;
}

export function parametersPart(subject) {
  const name = subject.family === "hypotheses" ? "Hypotheses" : hasParameters(subject) && "Parameters";
  return name ? { name, hint: "The model's weights, with their errors", build: () => build(subject) } : null;
}
