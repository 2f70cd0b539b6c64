// What can be done to a stored table, from its page or from the list.

import { listed, send } from "../api.js";
import { ask } from "../dialog.js";
import { el, field, quiet, save } from "../dom.js";
import { counted } from "../format.js";
import { quoted } from "../words.js";
import { going, remove, removeModels } from "./models.js";

export const nameOf = (dataset) => dataset.name ?? `Table ${dataset.id.slice(0, 9)}`;
export const modelsOf = async (id, signal) => (await listed("models", { dataset_id: id }, signal)).items;
export const setName = ({ id }, name) => send(`datasets/${id}`, { method: "PATCH", json: { name } });

export function renameTable(dataset) {
  const input = el("input", { value: dataset.name ?? "", required: true, maxLength: 200, pattern: ".*\\S.*" });
  return ask({
    title: "Rename this table",
    body: field("Name", input),
    action: "Save",
    work: () => setName(dataset, input.value.trim()),
  });
}

/** Its values as they were read. The byte order mark tells Excel that the file is UTF-8. */
export async function saveTable(dataset) {
  const response = await send(`datasets/${dataset.id}/rows`, { accept: "text/csv" });
  save(
    new Blob(["\ufeff", await response.blob()], { type: "text/csv" }),
    `${nameOf(dataset).replace(/\.\w+$/, "")}-as-read.csv`,
  );
}

/** Only the models that the question named are deleted: one fitted meanwhile stops it. */
export async function deleteTables(datasets) {
  const models = (await Promise.all(datasets.map(({ id }) => modelsOf(id)))).flat();
  const each = datasets.map((dataset) => el("li", {}, `${nameOf(dataset)} (${counted(dataset.row_count, "row")})`));
  const [one] = datasets.length === 1 ? datasets : [];
  const what = one ? quoted(nameOf(one)) : counted(datasets.length, "table");
  return ask({
    title: `Delete ${what}${models.length ? ` and ${one ? "its" : "their"} ${counted(models.length, "model")}` : ""}?`,
    body: [
      !one && el("ul", { className: "going", tabIndex: 0, "aria-label": "Tables to delete" }, each),
      models.length > 0 && going(models),
      quiet("This cannot be undone. Your own files are not touched."),
    ],
    action: "Delete",
    danger: true,
    async work() {
      await removeModels(models);
      for (const { id } of datasets) await remove(`datasets/${id}`);
    },
  });
}
