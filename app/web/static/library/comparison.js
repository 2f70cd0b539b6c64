// Some models side by side: which to use, how they differ, and their verdicts.

import { call, listed, Problem } from "../api.js";
import { box, button, card, el, field, link, more, quiet, reveal, select, table, title } from "../dom.js";
import { figure } from "../format.js";
import { problem, warnings } from "../messages.js";
import { go, place } from "../state.js";
import { capital, listing } from "../words.js";
import { advice, adviceBeyondRows, standing } from "./advice.js";
import { scoreOf, stateTag, targetOf } from "./describe.js";
import { differences } from "./differences.js";
import { nameOf } from "./tables.js";

/** These speak of the evidence, which is not shown, or of what the view says in its own words. */
const UNSAID = new Set(["no_evidence", "doubtful_model", "compared_by_row"]);

const letterOf = (index) => (index < 26 ? String.fromCharCode(65 + index) : String(index + 1));
const linkTo = ({ model, letter }) =>
  link(`#/models/${model.id}`, `Model ${letter}`, model.names.length > 0 && `: ${listing(model.names)}`);

/** `byRow` says that the scores hold out single rows, though a model is meant for new groups or forecasts. */
function adviceCard(entries, byRow) {
  const { choice, reason } = advice(entries);
  const verdict = choice
    ? [byRow ? "For rows among those in the table, use " : "Use ", linkTo(choice)]
    : "None can be recommended";
  return el(
    "section",
    { className: "card advice" },
    el("h2", {}, verdict),
    el("p", {}, reason),
    byRow && el("p", {}, adviceBeyondRows(entries)),
  );
}

function standings(entries, reply) {
  const differing = differences(entries.map(({ model }) => model));
  const rows = entries.map((entry, index) => [
    linkTo(entry),
    differing[index].length
      ? differing[index].map(([aspect, words]) => box("", el("span", { className: "quiet" }, `${aspect}: `), words))
      : "It has the defaults",
    stateTag(entry.model),
    scoreOf(entry.model, reply?.row_count ? entry : undefined),
    ...(reply ? [el("strong", {}, standing(entry))] : []),
  ]);
  const heads = [
    ["Model"],
    ["How it differs"],
    "Verdict",
    reply?.row_count ? "Error on that table" : "Held-out error",
    ...(reply ? ["Standing"] : []),
  ];
  return table("Comparison", heads, rows, "stacked comparison");
}

function scores(entries) {
  const rows = entries.map(({ letter, elpd_loo: score, elpd_difference: gap, difference_se: error }) => [
    letter,
    figure(score, 1),
    gap ? `${figure(-gap, 1)} ± ${figure(error, 1)}` : "–",
  ]);
  return more(
    "The scores",
    quiet(
      "A score sums the log of how likely each row was to a model that had not seen it, so it judges the error bars too. ",
      "A model is clearly worse if it is behind by more than 4, and by more than twice the error of that gap.",
    ),
    table("Scores", ["Model", "Score", "Behind by"], rows),
  );
}

/** Models of different tables can be compared only on a table that has their target. */
function rowsPicker(ids, on, tables) {
  const picker = select(
    [["", "Their own rows, held out"], ...tables.map((each) => [each.id, `${nameOf(each)} (${each.row_count} rows)`])],
    { value: on },
  );
  const again = () => go(`#/comparison?models=${ids}${picker.value && `&on=${picker.value}`}`);
  return box("inline", field("Score them on", picker), button("Compare again", again));
}

export async function comparisonView(_, signal) {
  const { params } = place();
  const [ids, on] = [(params.get("models") ?? "").split(",").filter(Boolean), params.get("on") ?? ""];
  if (ids.length < 2) throw new Error("Select two or more models to compare, under Models.");
  const [models, { items: tables }, outcome] = await Promise.all([
    Promise.all(ids.map((id) => call(`models/${encodeURIComponent(id)}`, { signal }))),
    listed("datasets", {}, signal, 200),
    call("comparisons", { signal, json: { model_ids: ids, dataset_id: on || null } }).catch((error) =>
      error instanceof Problem ? error : Promise.reject(error),
    ),
  ]);
  const reply = outcome instanceof Problem ? null : outcome;
  const entries = (reply?.models ?? models.map(({ id }) => ({ model_id: id }))).map((row, index) => ({
    ...row,
    letter: letterOf(index),
    model: models.find(({ id }) => id === row.model_id),
  }));
  const targets = [...new Set(models.map(targetOf))];
  const suitable = tables.filter(({ columns }) =>
    columns.some(({ name }) => name.toLowerCase() === targets[0].toLowerCase()),
  );
  const picker = suitable.length > (reply && !on ? 1 : 0) && rowsPicker(ids, on, suitable);
  const lettered = ({ statement, remedies }) => ({
    statement: capital(
      entries.reduce((text, { model, letter }) => text.replaceAll(model.id, `model ${letter}`), statement),
    ),
    remedies: remedies.map((remedy) =>
      picker && remedy.field === "dataset_id" ? { ...remedy, words: "Choose a table" } : remedy,
    ),
  });
  const offers = { question: ({ words }) => words && (() => reveal(picker.querySelector("select"))) };
  return [
    title("Which model to use", `${models.length} models of ${listing(targets)}`),
    reply
      ? adviceCard(
          entries,
          reply.warnings.some(({ code }) => code === "compared_by_row"),
        )
      : problem(lettered(outcome), offers),
    reply && warnings(reply.warnings.filter(({ code }) => !UNSAID.has(code)).map(lettered)),
    card("", standings(entries, reply), picker, reply && scores(entries)),
  ];
}
