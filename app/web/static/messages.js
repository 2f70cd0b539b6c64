// Warnings, reasons and failures in the page's own terms, each with its remedies as controls.
//
// `offers` says what a view can do about them. It maps a remedy's step ("reading", "model",
// "question", or "action" for one that has none) to a function of the remedy, which returns what a
// press does, or nothing if the view has no such control.

import { announce, box, button, el, fill, link, quiet } from "./dom.js";
import { wordsFor } from "./remedies.js";
import { capital } from "./words.js";

/** Warnings that a column was left out, which the list of columns and a model's account show. */
export const LEFT_OUT = ["empty_column", "constant_column", "text_column", "identifier_column"];
/** Warnings that 55% is 0.55 and $5 is 5 to the service. The page writes them as the table does. */
export const READ_WITH_UNIT = ["percentages", "unit_removed"];

/** Remedies that are a place to go, by their `action`. */
const PLACES = {
  list_models: ["#/models", "See the models"],
  list_datasets: ["#/datasets", "See the tables"],
  upload_again: ["#/", "Upload the table again"],
  import_again: ["#/models", "Import the model again"],
};

/** A remedy's control. Where the view has none it is still told, if the page has words for it. */
function control(remedy, offers, status) {
  const act = offers[remedy.step ?? "action"]?.(remedy);
  const words = remedy.words ?? wordsFor(remedy);
  // A field that the page has no words for has no control either, so a value for it cannot be chosen here.
  const possible = words || remedy.step !== "model" || remedy.value !== undefined;
  if (act && possible)
    return button(
      words ?? "Make that change",
      reporting(status, "", async () => void (await act())),
      "small",
    );
  if (PLACES[remedy.action]) return link(...PLACES[remedy.action]);
  return words && words[0].toLowerCase() + words.slice(1);
}

/** One message, with a line for each purpose that its remedies serve. */
function worded(message, offers = {}) {
  const [status, purposes] = [box(""), new Map()];
  for (const remedy of message.remedies ?? []) {
    const shown = control(remedy, offers, status);
    if (shown) purposes.set(remedy.purpose, [...(purposes.get(remedy.purpose) ?? []), shown]);
  }
  const lines = [...purposes].map(([purpose, controls]) =>
    box(
      "remedy",
      purpose && `${capital(purpose)}: `,
      controls.map((each, index) => [index > 0 && " or ", each]),
    ),
  );
  return [el("p", {}, message.statement ?? message.message ?? message), lines, status];
}

export function warnings(items, offers = {}) {
  const each = items.map((item) => el("li", {}, worded(item, offers)));
  return each.length > 0 && el("ul", { className: "warnings", "aria-label": "Warnings" }, each);
}

/** An error, or a job's failure. */
export const problem = (error, offers = {}) =>
  el("div", { className: "problem", role: "alert" }, worded(error, offers));

/** A handler that shows in `status` that `work` is under way, and then what it returns or how it failed. */
export function reporting(status, doing, work, offers = {}) {
  let busy = false;
  return async (...args) => {
    if (busy) return;
    busy = true;
    fill(status, doing && quiet(doing));
    if (doing) announce(doing);
    try {
      fill(status, await work(...args));
    } catch (error) {
      fill(status, error.name !== "AbortError" && problem(error, offers));
    } finally {
      busy = false;
    }
  };
}
