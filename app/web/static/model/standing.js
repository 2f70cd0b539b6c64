// Whether a model is any good: its verdict, its scores on held-out rows, and its warnings.

import { box, el, more, quiet } from "../dom.js";
import { refitOffers } from "../fitting/refit.js";
import { counted, figure, percent, plusMinus } from "../format.js";
import { LEFT_OUT, READ_WITH_UNIT, warnings } from "../messages.js";
import { account, method } from "./account.js";
import { NARROWING } from "./doubts.js";
import { number } from "./figures.js";
import { reworded } from "./notes.js";
import { beside, score } from "./scores.js";

const HEADLINES = {
  ok: ["✓", "The checks found nothing wrong"],
  doubtful: ["!", "Use this model with care"],
  unreliable: ["✕", "Do not rely on this model"],
};
const SCHEMES = {
  rows: "that it did not learn from",
  groups: "of groups that it did not learn from",
  time: "that it forecast from earlier ones",
};
/** Warnings that tell how the work was done, and cast no doubt on it. Any other stays in sight. */
const ROUTINE = new Set([
  ...LEFT_OUT,
  ...READ_WITH_UNIT,
  "encoding_guessed",
  "title_skipped",
  "units_row",
  "time_as_hours",
  "bounds_in_cells",
  "size_limited",
  "features_screened",
  "posterior_narrowed",
  "curvature_approximated",
  "eigenvalues_raised",
  "jitter_added",
]);

function headline({ model, summary, warnsOf }) {
  const { verdict } = model.diagnostics;
  if (verdict !== "ok") return [verdict, ...HEADLINES[verdict]];
  if (!summary.rows_used) return ["doubtful", "!", "This model has seen no rows"];
  if (warnsOf("target_leak")) return ["doubtful", "!", "The checks passed, but a feature may give the answer away"];
  if (NARROWING.some(warnsOf)) return ["doubtful", "!", "The checks passed, but the ranges may be too narrow"];
  return [verdict, ...HEADLINES.ok];
}

function errorScore({ summary: { validation }, target, warnsOf }) {
  const { accuracy, rmse, skill, baseline } = validation;
  if (accuracy !== null) return beside("Right class", [accuracy, baseline.accuracy], percent, { whole: 1 });
  // Where some targets are only bounds, the measured ones are no fair sample for an error.
  if (rmse !== null && !warnsOf("censored_rows")) {
    return beside("Typical error", [rmse, baseline.rmse], (error) => plusMinus(error, target.form));
  }
  const meaning = "0% is no better than ignoring the features, and 100% is perfect.";
  return skill !== null && score("Skill", number(figure(skill, 0.1, { percent: true, suffix: "%" })), quiet(meaning));
}

function coverageScore({ model, summary: { validation } }) {
  const coverage = validation?.coverage ?? model.diagnostics.loo_coverage ?? null;
  return coverage !== null && score("How often its 90% ranges held", percent(coverage), quiet("About 90% is right."));
}

function classChanceScore({ classes, summary: { validation } }) {
  if (!classes || !Number.isFinite(validation?.log_likelihood)) return null;
  const chances = [validation, validation.baseline].map((each) => Math.exp(each.log_likelihood));
  return beside("Typical chance given to the true class", chances, percent, { whole: 1 });
}

function basis({ summary: { validation, rows_used: rows, members }, family, table, model }) {
  if (validation) {
    const mean = members ? " These are the means of its members' scores." : "";
    return `Scored on ${counted(validation.rows, "row")} ${SCHEMES[validation.scheme]}.${mean}`;
  }
  if (family === "hypotheses" || rows < 2) return "No rows were held out, so there is no error to show.";
  return `This model was stored without its held-out error.${table && model.spec.target ? " Fit it again to see that." : ""}`;
}

export function standingCard(subject) {
  const { model, summary } = subject;
  const [tone, mark, words] = headline(subject);
  const offers = refitOffers(model);
  const findings = model.diagnostics.findings.map((each) => reworded(subject, each));
  const told = model.warnings
    .filter((each) => !findings.some(({ code }) => code === each.code))
    .map((each) => reworded(subject, each));
  const routine = told.filter(({ code }) => ROUTINE.has(code));
  const notes = routine.length ? `, and ${counted(routine.length, "note")}` : "";
  return el(
    "section",
    { className: `card standing ${tone}` },
    el("h2", {}, el("span", { className: "mark", "aria-hidden": "true" }, mark), words),
    box("scores", summary.validation && errorScore(subject), coverageScore(subject), classChanceScore(subject)),
    quiet(basis(subject)),
    account(subject),
    box("reasons", warnings(findings, offers)),
    warnings(
      told.filter((each) => !routine.includes(each)),
      offers,
    ),
    more(`How it was fitted${notes}`, method(subject), warnings(routine, offers)),
  );
}
