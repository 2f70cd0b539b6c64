// The one place to say what each column is.

import { box, button, el, field, fill, quiet, select, table } from "../dom.js";
import { holds, valuesIn } from "../reading/preview.js";
import { quoted } from "../words.js";
import { bound, boundSelect, when } from "./controls.js";
import { assign, ROLES, rolesOf } from "./roles.js";

/** With more columns than this, they can be searched and set together. */
const MANY = 12;
/** The fields of the request that a role's control answers for. */
const FIELDS = { group: "group", time: "time", known_error: "noise.column", censoring: "censored.column" };

/** Which value marks a bound is never guessed: it is 0 under `failed` and 1 under `censored`. */
function censoring(choices, name) {
  const value = bound(choices, el("input", { autocomplete: "off" }), "censored.value", {
    read: ({ censored }) => String(censored?.value ?? ""),
  });
  const side = boundSelect(
    choices,
    [
      ["right", "At least the target"],
      ["left", "At most the target"],
    ],
    "censored.side",
  );
  const seen = el("span");
  valuesIn(choices.dataset, name).then(
    (values) => fill(seen, `It holds ${quoted(values.slice(0, 6))}${values.length > 6 ? " and more" : ""}`),
    () => {},
  );
  return box("fields", field("Where it is", value, seen), field("The true value is", side));
}

function row(choices, column) {
  const { name, kind } = column;
  const options = Object.entries(ROLES).filter(([, { kinds }]) => kinds.includes(kind));
  const picker = select(
    options.map(([role, words]) => [role, words.name]),
    { "aria-label": `Use ${name} as`, "data-column": name },
  );
  picker.onchange = () => assign(choices, name, picker.value);
  const [note, extra] = [el("span", { className: "quiet" }), box("")];
  const held = el("span", { className: "kind" }, holds(column, choices.dataset));
  const cells = [el("strong", {}, name, " ", held), picker, [note, extra]];

  function show(role, planned) {
    picker.value = role;
    picker.dataset.field = FIELDS[role] ?? "";
    picker.closest("tr").dataset.role = role;
    note.textContent =
      (role === "left_out" && planned?.role === role && planned.reason?.replace(/\.$/, "")) || ROLES[role].means;
    if (role !== "censoring") fill(extra);
    else if (!extra.firstChild) fill(extra, censoring(choices, name));
  }
  return { name, cells, show, picker };
}

function tools(choices, rows) {
  const search = el("input", { type: "search" });
  const matches = ({ name }) => name.toLowerCase().includes(search.value.trim().toLowerCase());
  const [out, back] = [button("Leave all out", () => leaveOut(true)), button("Put all back", () => leaveOut(false))];
  search.oninput = () => {
    for (const each of rows) each.picker.closest("tr").hidden = !matches(each);
    const which = search.value.trim() ? "these" : "all";
    [out.textContent, back.textContent] = [`Leave ${which} out`, `Put ${which} back`];
  };
  search.onkeydown = (event) => void (event.key === "Enter" && event.preventDefault());
  function leaveOut(wanted) {
    const kept = new Set(choices.request.leave_out);
    for (const { name } of rows.filter(matches)) kept[wanted ? "add" : "delete"](name);
    choices.change({ ...choices.request, leave_out: [...kept] });
  }
  return box("inline", field("Find columns", search), out, back);
}

export function columnsTable(choices) {
  const rows = choices.dataset.columns.map((column) => row(choices, column));
  const listing = table(
    "Columns",
    [["Column"], ["Use as"], ["Meaning"]],
    rows.map(({ cells }) => cells),
    "stacked roles",
  );
  // A remedy that leaves the choice of a column to the user leads here.
  listing.dataset.field = ["features", "leave_out", "categorical", "group", "time", "censored"].join("|");
  choices.watch(({ plan }) => {
    const [roles, planned] = [rolesOf(choices), new Map(plan?.columns.map((each) => [each.name, each]))];
    for (const { name, show } of rows) show(roles.get(name), planned.get(name));
  });
  const isCurve = ({ request }) => request.family?.kind === "curve";
  return [
    rows.length > MANY && tools(choices, rows),
    listing,
    when(choices, isCurve, quiet("With an equation, the features are the columns that it names.")),
  ];
}
