// Send a file, and keep how it was read: the service stores a table's values, not its file.

import { send } from "../api.js";
import { carryChoices } from "../fitting/choices.js";
import { nameOf } from "../library/tables.js";
import { go, recall, remember } from "../state.js";

/** By dataset, the file that gave it. A reload empties this, and the file is then asked for again. */
export const files = new Map();

/** This tab's reading of a dataset: `{fileName, options, base, known, warnings, sheet, sheets}`. */
export const readingOf = (id) => recall(`reading:${id}`);

/**
 * Read a file and show its table. `previous` is the dataset whose choices it takes over, unless they
 * are given as `choices`. With a `base`, the table is that one's rows and then the file's.
 */
export async function upload(file, options = {}, { previous, base, choices } = {}) {
  const fileName = file.name.replace(/\p{C}/gu, " ").slice(0, 200);
  const path = base ? `datasets/${base.id}/rows` : "datasets";
  const response = await send(path, { file, query: { ...options, name: base ? null : fileName } });
  const dataset = await response.json();
  const { id, warnings, sheet, sheets } = dataset;
  // To come back to an earlier reading of the same file is no news.
  const known = (previous && readingOf(id)?.known) ?? response.status === 200;
  files.set(id, file);
  remember(`reading:${id}`, { fileName, options, base, known, warnings, sheet, sheets });
  if (choices) remember(`choices:${id}`, choices);
  else if (previous) carryChoices(previous, dataset);
  go(`#/datasets/${id}`);
}

/** The `upload` arguments that add rows to a dataset. */
export const addingTo = (dataset) => ({ previous: dataset, base: { id: dataset.id, name: nameOf(dataset) } });

export const addRows = (dataset, file, options, choices) => upload(file, options, { ...addingTo(dataset), choices });
