// Why a prediction is what it is: each feature's step from the average prediction.

import { call } from "../api.js";
import { el, quiet } from "../dom.js";
import { chance, change, figure, POINTS } from "../format.js";
import { warnings } from "../messages.js";
import { answerBox } from "./answer.js";
import { barList, number, signedScale, spreadOf, thatItIs } from "./figures.js";
import { lazily } from "./parts.js";

/** Shows chances in whole points. */
const CHANCE_SPREAD = 0.1;

async function explained(subject, row, predicted, signal) {
  const { model, target, classes } = subject;
  const json = { rows: [row], ...(classes && { label: predicted.label }) };
  const answer = await call(`models/${model.id}/explanations`, { json, signal });
  const [{ baseline, prediction, contributions }] = answer.explanations;
  const spread = classes ? CHANCE_SPREAD : spreadOf(predicted);
  const write = (value) => number(classes ? chance(value) : figure(value, spread, target.form));
  const steps = Object.entries(contributions).sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const sampled = answer.warnings.some(({ code }) => code === "explanations_sampled");
  const scale = signedScale(steps.map(([, step]) => step));
  const form = classes ? POINTS : target.form;
  return [
    el(
      "p",
      {},
      classes ? `The chance ${thatItIs(target.name, answer.label)} averages ` : "Predictions average ",
      write(baseline),
      " over the table. These steps take it to ",
      write(prediction),
      ".",
    ),
    barList(
      "Reasons",
      steps.map(([name, step]) => [name, scale.bar(step), number(change(step, spread, form))]),
    ),
    // The prediction above has told the other warnings.
    warnings(answer.warnings.filter(({ code }) => code === "overflow")),
    quiet(
      sampled && "The steps were found by sampling, so small ones are rough. ",
      "This explains the model, and says nothing of cause.",
    ),
  ];
}

/** Follows the prediction while it is open. Nothing, if there are no rows to compare with. */
export function reasonsFold(subject) {
  if (!subject.hasRows || !(subject.features.length || subject.group)) return null;
  let [latest, asked] = [null, null];
  const answer = answerBox(subject, (signal) => explained(subject, ...latest, signal));
  const node = lazily(subject, "reasons", "Why this prediction?", () => answer.node);

  function follow() {
    if (!node.open || !latest || asked === latest) return;
    asked = latest;
    answer.ask();
  }
  node.addEventListener("toggle", follow);
  return {
    node,
    explain(...rowAndPrediction) {
      latest = rowAndPrediction;
      follow();
    },
    outdate() {
      latest = null;
      answer.outdate("");
    },
  };
}
