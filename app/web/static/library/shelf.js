// A list of stored things that can be searched, refreshed and selected from. The search and the
// length are in the address, so Back and a reload return to the same rows.

import { isActive, listed } from "../api.js";
import { announce, box, button, card, check, el, field, fill, quiet, table, unseen } from "../dom.js";
import { counted } from "../format.js";
import { problem, reporting } from "../messages.js";
import { place, recall, remember, setParams } from "../state.js";

const PAGE = 100;
const PAUSE_MS = 200;
const POLL_MS = 2000;

/** Replace a node's children, and keep the focus on the link or checkbox that had it. */
function refill(node, ...children) {
  const key = (each) => each.getAttribute("href") ?? each.getAttribute("value");
  const focused = node.contains(document.activeElement) && key(document.activeElement);
  fill(node, children);
  if (focused)
    [...node.querySelectorAll("a, input")].find((each) => key(each) === focused)?.focus({ preventScroll: true });
}

/**
 * `path` is the API's list, of which each item is a `noun`. `cells` and `label` describe an item.
 * Each of `actions` has its `text`, says when it `applies` to the selected items, and can `run` on them.
 */
export async function shelf({ path, noun, query, hint, heads, cells, label, actions, empty }, signal) {
  const search = el("input", { type: "search", value: place().params.get("q") ?? "", placeholder: hint });
  const [listing, count, status, tally] = [
    box(""),
    el("span", { className: "quiet" }),
    box(""),
    el("p", { role: "status" }),
  ];
  const all = el("input", { type: "checkbox", onchange: () => choose(items, all.checked) });
  const selected = new Set(recall(`selected:${path}`));
  const length = () => Math.max(PAGE, Math.floor(place().params.get("shown")) || 0);
  let [items, newest, timer] = [[], 0, 0];
  // What a search hides is never acted on.
  const chosen = () => items.filter(({ id }) => selected.has(id));

  const buttons = actions.map(({ text, run, className }) =>
    button(
      text,
      reporting(status, "", async () => {
        await run(chosen());
        if (!signal.aborted) await load();
        // The bar goes with the last selected item, and must not take the focus with it.
        if (bar.hidden) search.focus();
      }),
      className,
    ),
  );
  const bar = box(
    "bar",
    box("", tally, el("span", { className: "hint shortcut" }, "Press Enter to reach the actions")),
    box("actions", buttons),
  );
  // They may be a hundred presses of Tab away.
  function toActions(event) {
    if (event.key !== "Enter") return;
    event.preventDefault();
    buttons.find(({ hidden }) => !hidden).focus();
  }
  all.onkeydown = toActions;

  function choose(some = [], wanted = true) {
    for (const { id } of some) selected[wanted ? "add" : "delete"](id);
    const now = chosen();
    remember(`selected:${path}`, [...selected]);
    for (const tick of listing.querySelectorAll("input")) tick.checked = selected.has(tick.value);
    Object.assign(all, {
      checked: now.length > 0 && now.length === items.length,
      indeterminate: now.length > 0 && now.length < items.length,
    });
    bar.hidden = !now.length;
    tally.textContent = `${now.length} selected`;
    actions.forEach(({ applies }, index) => (buttons[index].hidden = applies && !applies(now)));
  }

  function row(item) {
    const tick = el("input", {
      type: "checkbox",
      value: item.id,
      onkeydown: toActions,
      onchange: () => choose([item], tick.checked),
    });
    return [check(tick, unseen(`Select ${label(item)}`)), ...cells(item)];
  }

  async function load() {
    clearTimeout(timer);
    const turn = ++newest;
    const found = await listed(path, { ...query, q: search.value.trim() }, signal, length());
    if (turn !== newest) return;
    ({ items } = found);
    const none = search.value.trim() ? quiet(`No ${noun} matches that search.`) : empty;
    refill(
      listing,
      items.length ? table(`The ${noun}s`, [[unseen("Selected")], ...heads], items.map(row), "stacked shelf") : none,
    );
    count.textContent = `${found.next ? "The newest " : ""}${counted(items.length, noun)}`;
    older.hidden = !found.next;
    everything.hidden = !items.length;
    choose();
    if (items.some(isActive)) timer = setTimeout(() => load().catch(() => {}), POLL_MS);
  }

  const refresh = () =>
    load().then(
      () => {
        fill(status);
        announce(count.textContent);
      },
      (error) => signal.aborted || fill(status, problem(error)),
    );
  const older = button("Show older", () => {
    setParams({ shown: length() + PAGE });
    refresh();
  });
  const everything = check(all, "Select all");
  search.oninput = () => {
    setParams({ q: search.value, shown: null });
    clearTimeout(timer);
    timer = setTimeout(refresh, PAUSE_MS);
  };
  await load();
  return box(
    "",
    card(
      "",
      box("inline", field("Search", search), button("Refresh", refresh)),
      status,
      box("tally", everything, count),
      listing,
      older,
    ),
    bar,
  );
}
