// All models: open, compare and delete them.

import { call } from "./api.js";
import { go } from "./state.js";
import { box, button, card, el, fill, heading, quiet, table } from "./dom.js";
import { reporting, warnings } from "./messages.js";
import { figure, methodOf, percent, targetOf } from "./format.js";
import { deleteModels } from "./model.js";
import { VERDICTS } from "./verdict.js";

const link = (model, text) => el("a", { href: `#/models/${model.id}` }, text);

/** The start of the id tells apart models that differ in other ways. */
function described(model) {
  const { family } = model.spec;
  const size = family?.degree ?? family?.hidden?.join("×");
  const shape = family ? `${family.kind}${size ? ` ${size}` : ""}, by ${methodOf(model)}` : "an average";
  return `${shape} (${model.id.slice(0, 6)})`;
}

function state({ status, diagnostics }) {
  const verdict = diagnostics?.verdict;
  return el("span", { className: `tag ${verdict ?? ""}` }, VERDICTS[verdict]?.word ?? status);
}

export async function listView(_, signal) {
  const checks = new Map();
  const [listing, status] = [box(""), box("status")];
  const chosen = () => [...checks.keys()].filter((model) => checks.get(model).checked);
  let cursor = "";

  async function load() {
    const page = await call("models", { signal, query: { cursor } });
    for (const model of page.items) {
      checks.set(model, el("input", { type: "checkbox", "aria-label": `Select ${targetOf(model)}: ${described(model)}` }));
    }
    const rows = [...checks].map(([model, check]) => [
      el("label", { className: "check" }, check),
      link(model, targetOf(model)),
      state(model),
      described(model),
      model.summary?.rows_used.toLocaleString("en"),
      new Date(model.created_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    ]);
    fill(listing, table("Models", ["Select", "Predicts", "Verdict", "Model", "Rows", "Made"], rows));
    cursor = page.next;
    older.hidden = !cursor;
  }

  const older = button("Show older", reporting(status, "", load));
  await load();
  if (!checks.size) {
    return [heading("Models"), card("", el("p", {}, "There are none yet. ", el("a", { href: "#/" }, "Start with a table.")))];
  }
  const compare = reporting(status, "Comparing…", async () => {
    const models = chosen();
    if (models.length < 2) throw new Error("Select two or more models of the same table and column.");
    return comparison(models, await call("comparisons", { json: { model_ids: models.map(({ id }) => id) } }));
  });
  const remove = reporting(status, "", async () => {
    if (!chosen().length) throw new Error("Select the models to delete.");
    if (await deleteModels(chosen().map(({ id }) => id))) go("#/models");
  });
  const actions = box("actions", button("Compare", compare, "primary"), button("Delete", remove), older);
  return [heading("Models"), card("", listing, actions, status)];
}

function standing({ elpd_difference: gap, difference_se: error }) {
  if (gap === null) return "Has no score";
  if (gap === 0) return "Best";
  return Math.abs(gap) > 2 * error ? "Clearly worse" : "Too close to call";
}

function comparison(models, reply) {
  const rows = reply.models.map((entry) => {
    const model = models.find(({ id }) => id === entry.model_id);
    const { elpd_difference: gap, difference_se: error, probability } = entry;
    return [
      link(model, described(model)),
      el("strong", {}, standing(entry)),
      figure(entry.elpd_loo, 1),
      gap ? `${figure(Math.abs(gap), 1)} ± ${figure(error, 1)}` : "–",
      probability === null ? "–" : percent(probability),
    ];
  });
  const named = (text) => models.reduce((sofar, model) => sofar.replaceAll(model.id, `“${described(model)}”`), text);
  return [
    el("h2", { role: "status" }, "Which predicts best?"),
    table("Comparison", ["Model", "Standing", "Score", "Behind by", "Chance, by evidence"], rows),
    quiet("The score sums how likely each row was when predicted from the others. Higher is better."),
    warnings(reply.warnings.map(({ message }) => ({ message: named(message) }))),
  ];
}
