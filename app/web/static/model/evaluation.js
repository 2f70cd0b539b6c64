// Whether a model still holds for new measurements, and the way to fit again with them.

import { call } from "../api.js";
import { announce, box, button, el, quiet } from "../dom.js";
import { counted, percent, plusMinus } from "../format.js";
import { reporting } from "../messages.js";
import { addRows } from "../reading/upload.js";
import { beside, score } from "./scores.js";
import { askedOfFile } from "./sending.js";

/** Each score is beside the one from the model's own held-out rows, if it has that. */
function scores({ summary: { validation }, target, warnsOf }, found, hasBounds) {
  const shown = (name, now, then, write, whole) =>
    Number.isFinite(then)
      ? beside(name, [now, then], write, { labels: ["These rows", "When it was fitted"], whole })
      : score(name, write(now));
  if (found.accuracy !== null) return shown("Right class", found.accuracy, validation?.accuracy, percent, 1);
  // Where some targets are only bounds, the measured ones are no fair sample for an error.
  const earlier = warnsOf("censored_rows") ? null : validation?.rmse;
  return [
    found.rmse !== null && !hasBounds && shown("Typical error", found.rmse, earlier, (e) => plusMinus(e, target.form)),
    shown("How often its 90% ranges held", found.coverage["0.9"], validation?.coverage, percent, 1),
  ];
}

function conclusion(rows, has) {
  if (has("drift")) return `The model does not hold for the ${rows} of this file.`;
  if (has("training_rows")) return "These rows are no fair test.";
  return `The ${rows} of this file showed no change beyond chance. With few rows, only a large one would show.`;
}

function build(subject) {
  const { model, table, target } = subject;
  const words = { invite: `It needs the features' columns, and ${target.name} as measured.`, again: "Check again" };

  const { zone, answer, ways } = askedOfFile(subject, words, async (file, query, signal) => {
    const found = await call(`models/${model.id}/evaluations`, { file, query, signal });
    const has = (code) => found.warnings.some((each) => each.code === code);
    const [said, status] = [conclusion(counted(found.row_count, "row"), has), box("status")];
    announce(said);
    const add = reporting(status, "Adding…", () => addRows(table, file, query, model.spec));
    const refit = box(
      "actions",
      button("Add them to its table", add, "small"),
      quiet("Then fit again, with this model's choices."),
    );
    const nodes = [
      el("p", { className: "headline" }, said),
      box("scores", scores(subject, found, has("censored_rows"))),
      table && model.spec.target && !has("training_rows") && [refit, status],
    ];
    return [nodes, found.warnings];
  });
  return [zone, answer.node, ways];
}

export const evaluationPart = (subject) => ({
  name: "Check it on new rows",
  hint: "Whether it still holds",
  build: () => build(subject),
});
