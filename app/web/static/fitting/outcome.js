// The target, and what values it can take.

import { box, el, field, fill } from "../dom.js";
import { valuesIn } from "../reading/preview.js";
import { capital, OUTCOMES } from "../words.js";
import { bound, boundNumber, boundSelect, when } from "./controls.js";
import { withRole } from "./roles.js";

const KINDS = [
  ["auto", "Work it out"],
  ...Object.entries({ ...OUTCOMES, classes: "classes with no order" }).map(([kind, words]) => [kind, capital(words)]),
];

/** What a plan takes the target for, if it can say before the fit. */
export function outcomeWords({ task, outcome }) {
  const settled = outcome?.candidates.every(({ kind }) => kind === outcome.kind);
  return settled ? OUTCOMES[outcome.kind] : task === "classification" ? "classes" : "a number";
}

function kindOf({ task, outcome }) {
  if ((outcome?.kind ?? "auto") !== "auto") return outcome.kind;
  return { classification: "classes", regression: "number" }[task] ?? "auto";
}

function withKind(choices, kind) {
  const { request, dataset } = choices;
  const scale = kind === "ordinal" || kind === "classes" ? "auto" : (request.outcome?.transform ?? "auto");
  const task = kind === "classes" ? "classification" : kind === "auto" || kind === "ordinal" ? null : "regression";
  const outcome = { kind: kind in OUTCOMES ? kind : "auto", transform: scale };
  const isShare = choices.target?.form?.percent || !dataset.preview.some((row) => row[request.target] > 1);
  if (kind === "bounded") Object.assign(outcome, { lower: 0, upper: isShare ? 1 : 100 });
  return { ...request, task, outcome, classes: null };
}

/** Labels have no order of their own, so the user is given them to arrange. */
function levels(choices) {
  const list = bound(choices, el("textarea", { rows: 4, required: true }), "outcome.levels", {
    read: ({ outcome }) => outcome?.levels?.join("\n") ?? "",
    write: (request, text) => ({
      ...request,
      outcome: {
        kind: "ordinal",
        levels: text
          .split("\n")
          .map((line) => line.trim())
          .filter(Boolean),
      },
    }),
  });
  const seen = el("span");
  const wanted = ({ request }) => kindOf(request) === "ordinal" && choices.target?.kind !== "number";
  let listed = null;
  choices.watch(async ({ dataset, request }) => {
    if (!wanted(choices) || listed === request.target) return;
    listed = request.target;
    const values = await valuesIn(dataset, listed).catch(() => []);
    fill(seen, `One on each line, lowest first. It holds: ${values.slice(0, 30).join(", ")}`);
  });
  return when(choices, wanted, field("The classes in order", list, seen));
}

export function outcomeFields(choices) {
  const names = choices.dataset.columns.map(({ name }) => name);
  const target = boundSelect(choices, [["", "Choose…"], ...names], "target", {
    write: (_, name) => withRole(choices, name, "target"),
  });
  target.options[0].disabled = true;
  const options = KINDS.toSpliced(1, 0, ["number", "A number: work out which kind"]);
  const kind = boundSelect(choices, options, "outcome|task", {
    read: kindOf,
    write: (_, value) => withKind(choices, value),
  });
  const ends = [
    ["lower", "Lowest possible"],
    ["upper", "Highest possible"],
  ].map(([end, label]) => field(label, boundNumber(choices, `outcome.${end}`, { required: true, ofTarget: true })));
  return box(
    "fields",
    field("Column to predict", target),
    field("Its values are", kind),
    when(choices, ({ request }) => kindOf(request) === "bounded", ends),
    levels(choices),
  );
}
