// How a table was read, and the request to fit it.

import { call } from "./api.js";
import { fit } from "./fitting/refit.js";
import { box, card, el, field, fill, heading, quiet, select, table } from "./dom.js";
import { reporting, warnings } from "./messages.js";
import { counted } from "./format.js";
import { latest, readAgain } from "./start.js";

export async function tableView(id, signal) {
  const fresh = latest.dataset?.id === id;
  const dataset = fresh ? latest.dataset : await call(`datasets/${id}`, { signal });
  const { columns } = dataset;
  const heads = columns.map(({ name, kind, missing }) => [
    name,
    el("span", { className: "kind" }, kind, missing > 0 && `, ${missing.toLocaleString("en")} missing`),
  ]);
  const rows = dataset.preview.map((row) => columns.map(({ name }) => String(row[name] ?? "")));
  return [
    heading(fresh ? latest.file.name : dataset.name ?? "Your table"),
    quiet(`${counted(dataset.row_count, "row")} and ${counted(columns.length, "column")}`),
    card("How it was read", warnings(dataset.warnings), table("The first rows", heads, rows), fresh && readAgain()),
    card("What do you want to predict?", fitForm(dataset)),
  ];
}

function fitForm({ id, columns }) {
  const names = columns.map(({ name }) => name);
  const likely = columns.findLast(({ kind }) => kind === "number" || kind === "category");
  const target = select(names, { value: likely?.name ?? names.at(-1) });
  const task = select([["", "Work it out"], ["regression", "A number"], ["classification", "A class"]]);
  const family = select([["auto", "Choose for me"], ["linear", "Straight lines"], ["network", "A neural network"]]);
  const method = select([["laplace", "Laplace: seconds"], ["hmc", "HMC: slower, more exact"]]);
  const used = columns.map(({ kind }) => el("input", { type: "checkbox", defaultChecked: kind !== "text" }));
  const labels = names.map((name, index) => el("label", { className: "check" }, used[index], name));
  target.onchange = () => labels.forEach((label, index) => (label.hidden = names[index] === target.value));
  target.onchange();

  const status = box("status");
  const submit = reporting(status, "Starting…", () => {
    const changed = used.some(({ checked, defaultChecked }) => checked !== defaultChecked);
    const features = names.filter((name, index) => used[index].checked && name !== target.value);
    return fit({
      dataset_id: id,
      target: target.value,
      // Naming every column would force in those that are better left out, such as identifiers.
      features: changed ? features : null,
      task: task.value || null,
      family: { kind: family.value },
      inference: { method: method.value },
    });
  });
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return fill(
    el("form", { onsubmit }),
    box("actions", field("Column to predict", target), el("button", { className: "primary" }, "Fit a model")),
    status,
    el(
      "details",
      {},
      el("summary", {}, "More choices"),
      el("fieldset", {}, el("legend", {}, "Predict from"), labels),
      box("fields", field("The answer is", task), field("Shape of the model", family), field("Method", method)),
    ),
  );
}
