// Shows the view that the address names. A view is a function from an id to a list of nodes.

import { go } from "./api.js";
import { button, fill, heading, problem } from "./dom.js";
import { listView } from "./list.js";
import { modelView } from "./model.js";
import { startView } from "./start.js";
import { tableView } from "./table.js";

const main = document.querySelector("main");
let leaving = null;

function viewFor(hash) {
  const [, kind, id] = hash.match(/^#\/(models|datasets)(?:\/(\w+))?$/) ?? [];
  if (kind === "models") return [id ? modelView : listView, id];
  return [id ? tableView : startView, id];
}

async function show() {
  const first = leaving === null;
  leaving?.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const [view, id] = viewFor(location.hash);
  const nodes = await view(id, signal).catch((error) => [
    heading("That did not work"), problem(error), button("Try again", () => go(location.hash)),
  ]);
  if (signal.aborted) return;
  const title = fill(main, nodes).querySelector("h1");
  document.title = view === startView ? "Errorbar" : `${title.textContent} · Errorbar`;
  window.scrollTo(0, 0);
  if (!first) title.focus({ preventScroll: true });
}

window.addEventListener("hashchange", show);
// Without these, a dropped file would be opened in place of the page.
for (const name of ["dragover", "drop"]) {
  window.addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
show();
