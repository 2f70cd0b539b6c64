// A table's page: how it was read, and what to fit to it.

import { call } from "../api.js";
import { box, button, card, el, field, filePicker, fill, link, select, title } from "../dom.js";
import { fitForm } from "../fitting/form.js";
import { counted } from "../format.js";
import { deleteTables, modelsOf, nameOf, renameTable, saveTable, setName } from "../library/tables.js";
import { READ_WITH_UNIT, reporting, warnings } from "../messages.js";
import { go, recall, redraw, remember, whenShown } from "../state.js";
import { quoted } from "../words.js";
import { preview } from "./preview.js";
import { firstReading, rereading } from "./reread.js";
import { addingTo, files, readingOf } from "./upload.js";

/** Once the table has the name that she wants, there is no more to say of its being known. */
function renamed({ id }) {
  if (readingOf(id)) remember(`reading:${id}`, { ...readingOf(id), known: false });
  redraw();
}

function knownNotice(dataset, { fileName }, status) {
  const differs = dataset.name !== fileName;
  const rename = reporting(status, "", () => setName(dataset, fileName).then(() => renamed(dataset)));
  return box(
    "notice",
    el(
      "p",
      {},
      differs
        ? `This table is already here: ${quoted(fileName)} has the same values as ${quoted(nameOf(dataset))}.`
        : "This table is already here, with the same values.",
    ),
    differs && button(`Rename it ${quoted(fileName)}`, rename, "small"),
  );
}

function addedNotice({ fileName, base }) {
  const old = link(`#/datasets/${base.id}`, base.name);
  const rest = `, with the rows of ${quoted(fileName)} added. The old table and its models stay as they were.`;
  return box("notice", el("p", {}, "This is a copy of ", old, rest));
}

function header(dataset, models, status) {
  const adding = box("");
  const add = reporting(status, "Reading…", (file) => firstReading(file, addingTo(dataset)));
  const size = `${counted(dataset.row_count, "row")} and ${counted(dataset.columns.length, "column")}`;
  return title(
    nameOf(dataset),
    [size, models.length > 0 && [" · ", link(`#/models?dataset_id=${dataset.id}`, counted(models.length, "model"))]],
    fill(adding, filePicker(adding, "Add rows", add, "plain")),
    button("Rename", async () => (await renameTable(dataset)) && renamed(dataset), "plain"),
    button(
      "Export",
      reporting(status, "", () => saveTable(dataset)),
      "plain",
    ),
    button(
      "Delete",
      reporting(status, "", async () => void ((await deleteTables([dataset])) && go("#/datasets"))),
      "plain",
    ),
  );
}

/** The sheet is the first thing to get right in a workbook, so it is not hidden among the options. */
function sheetPicker({ sheet, sheets }, offers) {
  if (!(sheets?.length > 1)) return null;
  const picker = select(sheets, { value: sheet });
  const read = button("Read this sheet", () => offers.reading({ field: "sheet", value: picker.value })());
  return box("inline", field(`This workbook has ${sheets.length} sheets`, picker), read);
}

export async function tableView(id, signal) {
  const [dataset, models] = await Promise.all([call(`datasets/${id}`, { signal }), modelsOf(id, signal)]);
  const reading = readingOf(id) ?? { ...dataset, options: {} };
  const again = rereading({ ...reading, file: files.get(id), previous: dataset });
  const [rows, fitting] = await Promise.all([
    preview(dataset),
    fitForm(dataset, reading.warnings, again.offers, signal),
  ]);
  const status = box("status");
  // One that was pressed on a model's page.
  const remedy = recall(`remedy:${id}`);
  remember(`remedy:${id}`, null);
  if (remedy) whenShown(() => again.offers.reading(remedy)?.(), signal);
  return [
    header(dataset, models, status),
    status,
    reading.base ? addedNotice(reading) : reading.known && knownNotice(dataset, reading, status),
    card(
      "How it was read",
      sheetPicker(reading, again.offers),
      rows,
      warnings(
        reading.warnings.filter(({ code }) => !READ_WITH_UNIT.includes(code)),
        fitting.offers,
      ),
      again.node,
    ),
    fitting.node,
  ];
}
