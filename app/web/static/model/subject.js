// All that the parts of a model's page know of it. A column is `{name, kind, form}`, and a feature
// adds its range or levels.

import { call, nullIfAbsent } from "../api.js";
import { recall, remember } from "../state.js";

const MOST_MEMBERS = 12;

export function targetColumn({ summary }) {
  return { name: summary.target, kind: summary.classes ? "category" : "number", form: summary.target_form };
}

/** Those of an average's members that are still stored. */
async function membersOf({ summary }, signal) {
  const each = (summary.members ?? []).slice(0, MOST_MEMBERS);
  const found = await Promise.all(each.map(({ model_id: id }) => call(`models/${id}`, { signal }).catch(nullIfAbsent)));
  return found.filter((member) => member?.summary);
}

export async function loadSubject(model, signal) {
  const { summary } = model;
  const [table, members] = await Promise.all([
    // A model that was imported may have come without its table.
    model.dataset_id && call(`datasets/${model.dataset_id}`, { signal }).catch(nullIfAbsent),
    membersOf(model, signal),
  ]);
  const chosen = (pick) => [model, ...members].map(({ spec }) => pick(spec)).find(Boolean);
  const key = `questions:${model.id}`;
  const typed = new Map(recall(key) ?? []);
  return {
    model,
    summary,
    signal,
    table,
    members,
    hasRows: Boolean(table) && summary.rows_used > 0,
    target: targetColumn(model),
    features: summary.feature_details,
    classes: summary.classes,
    family: model.spec.family?.kind,
    method: model.spec.inference?.method,
    group: chosen((spec) => spec.group),
    time: chosen((spec) => spec.time),
    knownError: chosen((spec) => spec.noise?.column),
    /** How the table writes a column that the model's summary may not describe. */
    formOf: (name) => table?.columns?.find((column) => column.name === name)?.form,
    warnsOf: (code) => model.warnings.some((each) => each.code === code),
    /** What was typed and opened on this model's page, for a reload and for Back. */
    recall: (name) => typed.get(name),
    remember: (name, value) => remember(key, [...typed.set(name, value)]),
  };
}
