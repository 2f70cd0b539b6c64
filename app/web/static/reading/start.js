// The first view: take a file, or the example.

import { send } from "../api.js";
import { box, button, el, filePicker, fill, heading, quiet } from "../dom.js";
import { reporting } from "../messages.js";
import { firstReading } from "./reread.js";

async function example() {
  const response = await send("example.csv", { accept: "text/csv" });
  return new File([await response.blob()], "tiles.csv");
}

export async function startView() {
  const [zone, status] = [box("drop"), box("status")];
  const take = reporting(status, "Reading…", async (given) => firstReading(given ?? (await example())));
  const step = (title, text) => el("li", {}, el("strong", {}, title), text);
  return box(
    "start",
    heading("Predictions with error bars you can trust"),
    el("p", { className: "lead" }, "Give it a table and name the column to predict. There is nothing to tune."),
    fill(
      zone,
      el("p", { className: "invite" }, "Drop a table here"),
      quiet("CSV, Excel or Parquet, with a row for each measurement"),
      box(
        "actions",
        filePicker(zone, "Choose a file", take, "primary"),
        button("Try the example", () => take()),
      ),
    ),
    status,
    el(
      "ol",
      { className: "steps" },
      step("Check the table", "See how each column was read, and say what it is."),
      step("Read the verdict", "Learn how well the model predicts, and whether its error bars hold."),
      step("Ask it", "Predict, see what matters, or find the best settings."),
    ),
  );
}
