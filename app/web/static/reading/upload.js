// Send a file, and keep how it was read: the service stores a table's values, not its file.

import { send } from "../api.js";
import { carryChoices } from "../fitting/choices.js";
import { go, recall, remember } from "../state.js";

/** By dataset, the file that gave it. A reload empties this, and the file is then asked for again. */
export const files = new Map();

/** This tab's reading of a dataset: `{fileName, options, known, warnings, sheet, sheets}`. */
export const readingOf = (id) => recall(`reading:${id}`);

/** Read a file and show its table. `previous` is the dataset that an earlier reading of it gave. */
export async function upload(file, options = {}, previous = null) {
  const fileName = file.name.replace(/\p{C}/gu, " ").slice(0, 200);
  const response = await send("datasets", { file, query: { ...options, name: fileName } });
  const dataset = await response.json();
  const { id, warnings, sheet, sheets } = dataset;
  // To come back to an earlier reading of the same file is no news.
  const known = (previous && readingOf(id)?.known) ?? response.status === 200;
  files.set(id, file);
  remember(`reading:${id}`, { fileName, options, known, warnings, sheet, sheets });
  if (previous) carryChoices(previous, dataset);
  go(`#/datasets/${id}`);
}
