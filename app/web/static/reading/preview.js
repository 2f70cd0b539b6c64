// A table's first rows, and what each column holds.

import { call } from "../api.js";
import { el, table } from "../dom.js";
import { cell, counted } from "../format.js";

const KINDS = { number: "numbers", category: "labels", date: "dates", text: "text" };
const TIMES = { of_day: "times of day", duration: "durations" };
/** A sample of a table has at most so many cells, so that it comes at once. */
const SAMPLE_CELLS = 100_000;

export function holds({ kind, form, missing, censored }, { row_count: rows }) {
  if (rows && missing === rows && !censored) return "empty";
  const parts = [
    form?.percent ? "percentages" : (TIMES[form?.time] ?? KINDS[kind]),
    missing && `${missing.toLocaleString("en")} missing`,
    censored && counted(censored, "bound"),
  ];
  return parts.filter(Boolean).join(", ");
}

const firstRows = async ({ id }, limit) => (await call(`datasets/${id}/rows`, { query: { limit } })).rows;

/** The different values of a column, among the first rows of a large table. */
export async function valuesIn(dataset, name) {
  const rows = await firstRows(dataset, Math.ceil(SAMPLE_CELLS / dataset.columns.length));
  return [...new Set(rows.map((row) => row[name]))].filter((value) => value !== null);
}

export async function preview(dataset) {
  const { columns } = dataset;
  // The dataset's own preview leaves out bounds such as <5.
  const rows = columns.some(({ censored }) => censored)
    ? await firstRows(dataset, dataset.preview.length)
    : dataset.preview;
  const heads = columns.map((column) => [column.name, " ", el("span", { className: "kind" }, holds(column, dataset))]);
  const cells = rows.map((row) => columns.map(({ name, form }) => cell(row[name], form)));
  return table("The first rows", heads, cells, "preview");
}
