// Whether a model can be trusted, in plain words.

import { box, el, warnings } from "./dom.js";
import { percent, plusMinus } from "./format.js";

export const VERDICTS = {
  ok: { mark: "✓", word: "Sound", sentence: "The checks found nothing wrong" },
  doubtful: { mark: "!", word: "Doubtful", sentence: "Use this model with care" },
  unreliable: { mark: "✕", word: "Unreliable", sentence: "Do not rely on this model" },
};

function facts({ summary, diagnostics }) {
  const found = [];
  const { validation, outcome } = summary;
  const coverage = validation?.coverage ?? diagnostics.loo_coverage;
  if (coverage !== null) {
    found.push([percent(coverage), "of rows fall inside their 90% range when they are held out"]);
  }
  if (summary.classes && summary.loo?.elpd) {
    const typical = Math.exp(summary.loo.elpd / summary.rows_used);
    found.push([percent(typical), "is the chance typically given to the true class of a row that was left out"]);
  }
  if (validation?.rmse) {
    const baseline = plusMinus(validation.baseline.rmse);
    found.push([plusMinus(validation.rmse), `is the typical error on rows it did not learn from; without features, ${baseline}`]);
  }
  // Under a transform, the noise is not in the target's units.
  if (summary.noise_precision && (outcome?.transform ?? "none") === "none") {
    found.push([plusMinus(summary.noise_precision ** -0.5), "is the typical noise, which more rows would not remove"]);
  }
  const ranked = Object.entries(summary.relevance).sort((a, b) => b[1] - a[1]);
  if (ranked.length > 1 && ranked[0][1] > 0) {
    found.push([ranked[0][0], `matters most, with ${percent(ranked[0][1])} of the influence`]);
  }
  return found.map(([value, text]) => box("fact", el("strong", {}, value), " ", text));
}

export function verdictCard(model) {
  const { verdict, reasons } = model.diagnostics;
  const { mark, sentence } = VERDICTS[verdict];
  return el(
    "section",
    { className: `card verdict ${verdict}` },
    el("h2", {}, el("span", { className: "mark", "aria-hidden": "true" }, mark), sentence),
    reasons.map((reason) => el("p", {}, reason)),
    box("facts", facts(model)),
    warnings(model.warnings),
  );
}
