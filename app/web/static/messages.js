// Warnings, reasons and failures in the page's own terms, each with its remedies as controls.
//
// `offers` says what a view can do about them. It maps a remedy's step ("reading", "model" or
// "question") to a function of the remedy, which returns what a press does, or nothing if the view
// has no such control.

import { announce, box, button, el, fill, link, quiet } from "./dom.js";
import { wordsFor } from "./remedies.js";

/** Remedies that are a place to go, by their `action`. */
const PLACES = {
  list_models: ["#/models", "See the models"],
  list_names: ["#/models", "See the models"],
  list_datasets: ["#/datasets", "See the tables"],
  upload_table: ["#/", "Upload the table"],
};

function control(remedy, offers, status) {
  if (PLACES[remedy.action]) return link(...PLACES[remedy.action]);
  const act = offers[remedy.step]?.(remedy);
  if (!act) return null;
  const words = remedy.words ?? wordsFor(remedy) ?? (remedy.step === "model" ? "Fit again" : "Change it");
  return button(words, reporting(status, "", async () => void (await act())), "small");
}

/** One message. A remedy without a control here is still told, if the page has words for it. */
export function worded(message, offers = {}) {
  const status = box("");
  const remedies = (message.remedies ?? []).map((remedy) => {
    const shown = control(remedy, offers, status) ?? wordsFor(remedy);
    return shown && box("remedy", shown, " ", remedy.purpose && el("span", {}, remedy.purpose));
  });
  return [el("p", {}, message.statement ?? message.message ?? message), remedies, status];
}

export function warnings(items, offers = {}) {
  const each = items.map((item) => el("li", {}, worded(item, offers)));
  return each.length > 0 && el("ul", { className: "warnings", "aria-label": "Warnings" }, each);
}

/** An error, or a job's failure. */
export const problem = (error, offers = {}) => el("div", { className: "problem", role: "alert" }, worded(error, offers));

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
