// The first view: take a file, or the example.

import { call, send } from "./api.js";
import { go } from "./state.js";
import { box, button, el, field, filePicker, fill, heading, quiet, select } from "./dom.js";
import { reporting } from "./messages.js";

/** The file read last, with its options and its dataset, so that it can be read another way. */
export const latest = { file: null, options: {}, dataset: null };

async function read(file, options = {}) {
  Object.assign(latest, { file, options, dataset: null });
  const name = file.name.replace(/[\0-\x1f]/g, " ").slice(0, 200);
  latest.dataset = await call("datasets", { file, query: { ...options, name } });
  go(`#/datasets/${latest.dataset.id}`);
}

/** A form for what was guessed wrongly. Its labels name the options, as messages do. */
export function readAgain() {
  const { file, options } = latest;
  const guess = ["", "Work it out"];
  const controls = {
    delimiter: ["Between cells", select([guess, [",", "Comma"], [";", "Semicolon"], ["\t", "Tab"], ["|", "Bar"], [" ", "Space"]])],
    decimal: ["Decimal mark", select([guess, [".", "Point: 1.5"], [",", "Comma: 1,5"]])],
    header: ["First row", select([guess, ["true", "Names the columns"], ["false", "Holds values"]])],
    skip: ["Lines above it", el("input", { type: "number", min: 0 })],
    sheet: ["Workbook sheet", el("input")],
    missing: ["Stands for no value", el("input", { placeholder: "-999" })],
    date_format: ["Dates", el("input", { placeholder: "%d/%m/%Y" })],
  };
  const fields = Object.entries(controls).map(([name, [label, control]]) => {
    Object.assign(control, { name, value: options[name] ?? "" });
    return field(el("span", {}, `${label} `, el("code", {}, name)), control);
  });
  const status = box("status");
  const form = el("form", {}, box("fields", fields), el("button", {}, "Read again"), status);
  const submit = reporting(status, "Reading…", () => read(file, Object.fromEntries(new FormData(form))));
  form.onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return el("details", {}, el("summary", {}, "Read the file another way"), form);
}

export async function startView() {
  const [zone, status, remedy] = [box("drop"), box("status"), box("remedy")];
  const take = reporting(status, "Reading…", async (file) => {
    fill(remedy);
    if (!file) {
      const example = await send("example.csv", { accept: "text/csv" });
      file = new File([await example.blob()], "tiles.csv");
    }
    await read(file).catch((error) => {
      fill(remedy, error.status === 422 && readAgain());
      throw error;
    });
  });
  const step = (title, text) => el("li", {}, el("strong", {}, title), text);
  return box(
    "start",
    heading("Predictions with error bars you can trust"),
    el("p", { className: "lead" }, "Give it a table and name the column to predict. There is nothing to tune."),
    fill(
      zone,
      el("p", { className: "invite" }, "Drop a table here"),
      quiet("CSV, Excel or Parquet, with a row for each measurement"),
      box("actions", filePicker(zone, "Choose a file", take, "primary"), button("Try the example", () => take())),
    ),
    status,
    remedy,
    el(
      "ol",
      { className: "steps" },
      step("Check the table", "See how each column was read, and pick the one to predict."),
      step("Read the verdict", "Learn whether the error bars hold, and what matters most."),
      step("Predict", "Type values, send a file, or copy the call into your own code."),
    ),
  );
}
