// Shows the view that the address names. A view is a function from an id, and a signal that it has
// been left, to its nodes.

import { button, fill, heading } from "./dom.js";
import { comparisonView } from "./library/comparison.js";
import { modelsView, tablesView } from "./library/lists.js";
import { problem } from "./messages.js";
import { modelView } from "./model/view.js";
import { startView } from "./reading/start.js";
import { tableView } from "./reading/view.js";
import { place, recall, redraw, remember } from "./state.js";

/** By the address's first part: the view without an id, and the one with. */
const VIEWS = new Map([
  ["models", [modelsView, modelView]],
  ["datasets", [tablesView, tableView]],
  ["comparison", [comparisonView]],
]);

const main = document.querySelector("main");
let leaving = null;
/** The step of the history that is on show. */
let step = null;

/** Note where the reader was, for when she comes back to this step. */
function keepPlace() {
  if (step) remember(`place:${step}`, { top: scrollY, href: document.activeElement.getAttribute("href") });
}

function restorePlace(first) {
  const { top = 0, href = null } = recall(`place:${step}`) ?? {};
  const followed = href && [...main.querySelectorAll("a")].find((link) => link.getAttribute("href") === href);
  if (!first) (followed || main.querySelector("h1")).focus({ preventScroll: true });
  scrollTo(0, top);
}

async function show() {
  const first = leaving === null;
  keepPlace();
  step = null;
  leaving?.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [section, id] = place().path;
  const view = VIEWS.get(section)?.[id ? 1 : 0] ?? startView;
  main.ariaBusy = "true";
  const nodes = await view(id, signal).catch((error) => [
    heading(error.status === 404 ? "That is not here" : "That did not work"),
    problem(error),
    button("Try again", redraw),
  ]);
  if (signal.aborted) return;
  fill(main, nodes).ariaBusy = "false";
  document.title = view === startView ? "Errorbar" : `${main.querySelector("h1").textContent} · Errorbar`;
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent =
      link.getAttribute("href") === `#/${section === "comparison" ? "models" : (section ?? "")}` ? "true" : null;
  }
  step = history.state?.step ?? `${Date.now()}-${history.length}`;
  history.replaceState({ step }, "");
  restorePlace(first);
  window.dispatchEvent(new Event("shown"));
}

history.scrollRestoration = "manual";
window.addEventListener("hashchange", show);
window.addEventListener("pagehide", keepPlace);
// Without these, a dropped file would be opened in place of the page.
for (const name of ["dragover", "drop"]) {
  window.addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
show();
