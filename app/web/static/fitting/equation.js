// An equation of the user's own, and what she knows of its parameters.

import { box, el, field, fill, more, quiet, select, table } from "../dom.js";
import { bound, boundNumber, boundSelect } from "./controls.js";
import { along, CURVES, spelled } from "./curves.js";
import { rolesOf } from "./roles.js";

/** The number columns that a curve can run along. */
function inputsOf(choices) {
  const roles = rolesOf(choices);
  const free = ({ name, kind }) => kind === "number" && ["feature", "left_out", "time"].includes(roles.get(name));
  return choices.dataset.columns.filter(free).map(({ name }) => name);
}

/** The two lists that write a common curve, and that show which one the equation is. */
function starters(choices) {
  const names = choices.dataset.columns.map(({ name }) => name);
  const curve = select([["", "My own"], ...CURVES.map(({ name }) => name)]);
  const [column, means] = [select([]), el("span")];
  function write(parameters) {
    const chosen = CURVES.find(({ name }) => name === curve.value);
    if (!chosen || !column.value) return;
    choices.change({
      ...choices.request,
      family: { kind: "curve", formula: along(chosen, column.value, names), parameters },
    });
  }
  curve.onchange = () => write({});
  column.onchange = () => write(choices.request.family.parameters);
  choices.watch(({ request: { family }, plan }) => {
    if (family?.kind !== "curve") return;
    const inputs = inputsOf(choices);
    const used = inputs.find((name) => plan?.columns.some((each) => each.name === name && each.role === "feature"));
    const written = (name) => CURVES.find((each) => along(each, name, names) === family.formula);
    const current = [column.value, used, inputs[0]].filter((name) => inputs.includes(name));
    const name = current.find(written) ?? current[0];
    const found = name && written(name);
    fill(
      column,
      inputs.map((value) => el("option", { value }, value)),
    ).value = name;
    curve.value = found?.name ?? "";
    fill(means, found?.means);
  });
  return box("fields", field("Start from", curve, means), field("Along the column", column));
}

function formulaField(choices) {
  const input = bound(
    choices,
    el("input", { className: "formula", spellcheck: false, autocomplete: "off", autocapitalize: "off" }),
    "family.formula",
  );
  const hint = el("span");
  choices.watch(() => {
    const columns = inputsOf(choices).slice(0, 8).map(spelled).join(", ");
    fill(hint, `Columns: ${columns}. Any other name is a parameter to fit. Write + - * / ^ and exp, log, sqrt, sin.`);
  });
  return field("Equation", input, hint);
}

function parameterRow(choices, name) {
  const given = (request) => request.family?.parameters?.[name] ?? {};
  const access = (key) => ({
    read: (request) => given(request)[key] ?? "",
    write(request, value) {
      const parameters = {
        ...request.family.parameters,
        [name]: { ...given(request), [key]: value === "" ? null : value },
      };
      return { ...request, family: { ...request.family, parameters } };
    },
  });
  const path = (key) => `family.parameters.${name}.${key}`;
  const numbers = [
    ["lower", "Lowest"],
    ["upper", "Highest"],
    ["start", "Start"],
  ].map(([key, label]) => boundNumber(choices, path(key), { ...access(key), "aria-label": `${label} ${name}` }));
  const others = choices.dataset.columns
    .filter((column) => column.kind !== "date" && column.name !== choices.request.target)
    .map((column) => column.name);
  const by = boundSelect(
    choices,
    [["", "One for all rows"], ...others.map((each) => [each, `One for each ${each}`])],
    path("by"),
    access("by"),
  );
  by.ariaLabel = `Values of ${name}`;
  return [el("code", {}, name), ...numbers, by];
}

function parameters(choices) {
  const [found, listing] = [quiet(), box("")];
  const node = more(
    "Bounds, starts, and a value for each category",
    quiet("All optional: the fit finds its own starting values."),
    listing,
  );
  node.open = Object.keys(choices.request.family?.parameters ?? {}).length > 0;
  let shown = null;
  choices.watch(({ plan, body }) => {
    const planned = (plan?.parameters ?? []).map((name) => name.replace(/\[.*=.*\]$/s, ""));
    const names = [...new Set([...planned, ...Object.keys(body.family?.parameters ?? {})])];
    node.hidden = !names.length;
    fill(found, plan?.parameters && ["To be fitted: ", el("code", {}, plan.parameters.join(", "))]);
    if (String([body.target, names]) === shown) return;
    shown = String([body.target, names]);
    fill(
      listing,
      table(
        "Parameters",
        ["Parameter", "Lowest", "Highest", "Start", "Values"],
        names.map((name) => parameterRow(choices, name)),
        "stacked parameters",
      ),
    );
  });
  return [found, node];
}

export const equation = (choices) => box("equation", starters(choices), formulaField(choices), parameters(choices));
