// Limits that the best settings must meet: on this model's target, and on those of the table's other models.

import { call } from "../api.js";
import { box, button, el, field, fill, more, select } from "../dom.js";
import { cell } from "../format.js";
import { labelOf } from "../library/describe.js";
import { problem } from "../messages.js";
import { choice, entry, reject } from "./entries.js";
import { targetColumn } from "./subject.js";

const CONFIDENCES = [
  ["0.5", "50%"],
  ["0.8", "80%"],
  ["0.9", "90%"],
  ["0.95", "95%"],
  ["0.99", "99%"],
];

/** The fields for one model. `constraint` gives what they ask and its words, or nothing. */
function limitOn(subject, model) {
  const [target, key] = [targetColumn(model), `limits/${model.id}`];
  if (model.summary.classes) {
    const label = choice(subject, key, [["", "(any)"], ...model.summary.classes]);
    const constraint = () => label.value && { model, asked: { label: label.value }, words: `is ${label.value}` };
    return { model, entries: [], fields: [field("Must be", label)], constraint };
  }
  const entries = ["Above", "Below"].map((label) =>
    entry(subject, `${key}/${label}`, target, { label, model, limit: true, placeholder: "no limit" }),
  );
  function constraint(valueOf) {
    const [above, below] = entries.map(valueOf);
    if (above !== null && below !== null && above >= below)
      reject(entries[1], "This must be more than the lower limit.");
    const words = Object.entries({ above, below })
      .filter(([, end]) => end !== null)
      .map(([side, end]) => `${side} ${cell(end, target.form)}`);
    return words.length > 0 && { model, asked: { above, below }, words: `is ${words.join(" and ")}` };
  }
  return { model, entries, fields: entries.map(({ node }) => node), constraint };
}

/** Its `node`; `limits()` resolves to those on show, once the other models are known. */
export function limitFields(subject) {
  const { model, signal } = subject;
  const [rows, adding] = [box(""), box("inline")];
  const confidence = choice(subject, "limits/confidence", CONFIDENCES, "0.8");
  const limits = new Map();
  const node = more("Limits to meet", rows, adding, box("entries", field("With a chance of at least", confidence)));

  function changed() {
    subject.remember("limits/models", [...limits.keys()]);
    node.dispatchEvent(new Event("input", { bubbles: true }));
  }

  function add(other) {
    if (limits.has(other.id)) return;
    const limit = limitOn(subject, other);
    const drop =
      other !== model &&
      button(
        "Remove",
        () => {
          limits.delete(other.id);
          row.remove();
          changed();
          confidence.focus();
        },
        "plain small",
      );
    const row = el(
      "fieldset",
      { className: "bound" },
      el("legend", {}, other.summary.target),
      box("entries", limit.fields, drop && box("beside", drop)),
    );
    limits.set(other.id, limit);
    rows.append(row);
    node.open ||= [...row.querySelectorAll("input, select")].some(({ value }) => value);
  }

  async function offerOthers() {
    const { items } = await call("models", { query: { dataset_id: model.dataset_id, limit: 100 }, signal });
    const others = items.filter(({ summary }) => summary && summary.target !== model.summary.target);
    others.filter(({ id }) => subject.recall("limits/models")?.includes(id)).forEach(add);
    const which = select(others.map((other) => [other.id, labelOf(other)]));
    const chosen = button("Add its limits", () => {
      add(others.find(({ id }) => id === which.value));
      changed();
      rows.lastChild.querySelector("input, select").focus();
    });
    fill(adding, others.length > 0 && [field("Another response", which), chosen]);
  }

  add(model);
  const known = model.dataset_id && offerOthers().catch((error) => fill(adding, problem(error)));
  return { node, confidence, limits: async () => (await known, [...limits.values()]) };
}
