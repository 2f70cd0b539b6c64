// The lists of models and of tables.

import { call } from "../api.js";
import { box, el, filePicker, fill, link, title } from "../dom.js";
import { counted } from "../format.js";
import { reporting } from "../messages.js";
import { go, place } from "../state.js";
import { listing } from "../words.js";
import { labelOf, questionOf, recipeOf, scoreOf, stateTag } from "./describe.js";
import { deleteModels, exportModel, nameModel } from "./models.js";
import { shelf } from "./shelf.js";
import { deleteTables, nameOf, renameTable, saveTable } from "./tables.js";

const made = ({ created_at: at }) =>
  el("time", { dateTime: at }, new Date(at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }));
const under = (text) => el("span", { className: "under" }, text);
const empty = () => el("p", {}, "There are none yet. ", link("#/", "Start with a table."));
const one = (items) => items.length === 1;
const oneFitted = (models) => one(models) && models[0].status === "succeeded";

function modelCells(model) {
  const [named, question] = [listing(model.names), questionOf(model)];
  return [
    [
      link(`#/models/${model.id}`, named || question),
      " ",
      under(named ? `${question} · ${recipeOf(model)}` : recipeOf(model)),
    ],
    stateTag(model),
    scoreOf(model),
    model.dataset_name,
    made(model),
  ];
}

function compare(models) {
  if (models.length < 2) throw new Error("Select a second model to compare it with.");
  go(`#/comparison?models=${models.map(({ id }) => id)}`);
}

export async function modelsView(_, signal) {
  const datasetId = place().params.get("dataset_id");
  const dataset = datasetId && (await call(`datasets/${encodeURIComponent(datasetId)}`, { signal }));
  const [view, status] = [box(""), box("status")];
  const take = reporting(status, "Importing…", async (file) => go(`#/models/${(await call("imports", { file })).id}`));
  const models = await shelf(
    {
      path: "models",
      noun: "model",
      query: { dataset_id: datasetId },
      hint: "A name, a table or a target",
      heads: [["Model"], ["Verdict"], "Held-out error", "Table", "Made"],
      cells: modelCells,
      label: labelOf,
      empty: empty(),
      actions: [
        { text: "Compare", run: compare, className: "primary" },
        { text: "Name", run: ([model]) => nameModel(model), applies: oneFitted },
        { text: "Export", run: ([model]) => exportModel(model), applies: oneFitted },
        { text: "Delete", run: deleteModels },
      ],
    },
    signal,
  );
  const scope = dataset
    ? ["Of ", link(`#/datasets/${dataset.id}`, nameOf(dataset)), ". ", link("#/models", "Show all models")]
    : "Select models to compare, name, export or delete them.";
  return fill(view, title("Models", scope, filePicker(view, "Import a model", take)), status, models);
}

export async function tablesView(_, signal) {
  const tables = await shelf(
    {
      path: "datasets",
      noun: "table",
      hint: "A name",
      heads: [["Table"], "Size", "Added", ["Models"]],
      cells: (dataset) => [
        [
          link(`#/datasets/${dataset.id}`, nameOf(dataset)),
          " ",
          under(
            listing(
              dataset.columns.map(({ name }) => name),
              6,
            ),
          ),
        ],
        `${counted(dataset.row_count, "row")}, ${counted(dataset.columns.length, "column")}`,
        made(dataset),
        link(`#/models?dataset_id=${dataset.id}`, "Its models"),
      ],
      label: nameOf,
      empty: empty(),
      actions: [
        { text: "Rename", run: ([dataset]) => renameTable(dataset), applies: one },
        { text: "Export", run: ([dataset]) => saveTable(dataset), applies: one },
        { text: "Delete", run: deleteTables },
      ],
    },
    signal,
  );
  return [
    title(
      "Tables",
      "Select tables to rename, export or delete them.",
      el("a", { href: "#/", className: "button" }, "Add a table"),
    ),
    tables,
  ];
}
