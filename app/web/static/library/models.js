// What can be done to a stored model, from its page or from the list. Each asks first, and resolves
// to whether it was done.

import { call, send } from "../api.js";
import { ask } from "../dialog.js";
import { check, el, field, quiet, save } from "../dom.js";
import { counted } from "../format.js";
import { labelOf } from "./describe.js";

/** Deleting what is already gone has succeeded, so a batch that failed halfway can be sent again. */
export async function remove(path) {
  await send(path, { method: "DELETE" }).catch((error) => {
    if (error.status !== 404) throw error;
  });
}

/** Averages go first, since they hold on to their members. */
export async function removeModels(models) {
  const averagesFirst = models.toSorted((a, b) => Boolean(a.spec.family) - Boolean(b.spec.family));
  for (const model of averagesFirst) {
    const { names } = await call(`models/${model.id}`).catch(() => ({ names: [] }));
    for (const name of names.filter((each) => model.names.includes(each))) await remove(`names/${name}`);
    await remove(`models/${model.id}`);
  }
}

export const goingList = (models) => el("ul", { className: "going" }, models.map((model) => el("li", {}, labelOf(model))));

export function deleteModels(models) {
  const named = models.some(({ names }) => names.length);
  return ask({
    title: `Delete ${counted(models.length, "model")}?`,
    body: [
      goingList(models),
      named && el("p", {}, "The names go too, so a program that uses one will stop working."),
      quiet("Tables stay, and can be fitted again."),
    ],
    action: "Delete",
    danger: true,
    work: () => removeModels(models),
  });
}

export function nameModel(model) {
  const input = el("input", { value: model.names[0] ?? "", autocomplete: "off" });
  return ask({
    title: "Name this model",
    body: field("Name", input),
    action: "Save",
    work: () => send(`names/${encodeURIComponent(input.value.trim())}`, { method: "PUT", json: { model_id: model.id } }),
  });
}

export function exportModel(model) {
  const rows = el("input", { type: "checkbox", checked: true });
  return ask({
    title: "Export this model",
    body: [el("p", {}, "You get one file, which any Errorbar service can import."), check(rows, "Include the table")],
    action: "Export",
    async work() {
      const response = await send(`models/${model.id}/export`, { query: { rows: rows.checked }, accept: "*/*" });
      save(await response.blob(), `${model.names[0] ?? model.id}.errorbar`);
    },
  });
}
