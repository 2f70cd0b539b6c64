// What can be done to a stored model, from its page or from the list. Each asks first, and resolves
// to whether it was done.

import { call, nullIfAbsent, send } from "../api.js";
import { ask } from "../dialog.js";
import { box, check, el, field, fill, quiet, save } from "../dom.js";
import { counted } from "../format.js";
import { quoted } from "../words.js";
import { labelOf } from "./describe.js";

const NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_.@:+-]*$/u;

const holderOf = (name) => call(`models/${encodeURIComponent(name)}`).catch(nullIfAbsent);

/** Deleting what is already gone has succeeded, so a batch that failed halfway can be sent again. */
export const remove = (path) => send(path, { method: "DELETE" }).catch(nullIfAbsent);

export async function removeModels(models) {
  for (const model of models) {
    for (const name of model.names) {
      // The name may stand for another model by now, and then it stays.
      if ((await holderOf(name))?.id === model.id) await remove(`names/${name}`);
    }
    await remove(`models/${model.id}`);
  }
}

/** The models that a deletion takes, and what follows from losing their names. */
export function going(models) {
  const each = models.map((model) => el("li", {}, labelOf(model)));
  return [
    el("ul", { className: "going", tabIndex: 0, "aria-label": "Models to delete" }, each),
    models.some(({ names }) => names.length) &&
      el("p", {}, "Names go with their models, so a program that uses one will stop working."),
  ];
}

export function deleteModels(models) {
  return ask({
    title: `Delete ${counted(models.length, "model")}?`,
    body: [going(models), quiet("Tables stay, and can be fitted again.")],
    action: "Delete",
    danger: true,
    work: () => removeModels(models),
  });
}

/** Programs may depend on a name, so one is taken from another model, or dropped, only when ticked. */
export function nameModel(model) {
  const input = el("input", { required: !model.names.length, autocomplete: "off", maxLength: 100 });
  const kept = model.names.map((name) => [name, el("input", { type: "checkbox", checked: true })]);
  const [take, taking] = [el("input", { type: "checkbox" }), box("")];
  input.oninput = () => {
    take.checked = false;
    fill(taking);
  };
  async function work() {
    const name = input.value.trim().replace(/\s+/g, "-");
    if (name) {
      if (!NAME.test(name))
        throw new Error("A name has letters, digits and marks among _ - . @ : +, and starts with a letter or a digit.");
      const holder = await holderOf(name);
      if (holder && holder.id !== model.id && !take.checked) {
        fill(taking, check(take, "Move the name to this model"));
        throw new Error(`That name stands for another model: ${labelOf(holder)}.`);
      }
      await send(`names/${encodeURIComponent(name)}`, { method: "PUT", json: { model_id: model.id } });
    }
    for (const [old, keep] of kept) if (!keep.checked && old !== name) await remove(`names/${old}`);
  }
  return ask({
    title: "Name this model",
    body: [
      field(
        kept.length ? "New name" : "Name",
        input,
        "Such as strength-v2. Programs can use it in place of the model's id.",
      ),
      kept.map(([name, keep]) => box("", check(keep, `Keep the name ${quoted(name)}`))),
      taking,
    ],
    action: "Save",
    work,
  });
}

export function exportModel(model) {
  const rows = el("input", { type: "checkbox", checked: true });
  return ask({
    title: "Export this model",
    body: [
      el("p", {}, "You get one file, which any Errorbar service can import."),
      check(rows, "Include the table"),
      quiet("Without it, the model still predicts, and still holds traces of its rows."),
    ],
    action: "Export",
    async work() {
      const response = await send(`models/${model.id}/export`, { query: { rows: rows.checked }, accept: "*/*" });
      save(await response.blob(), `${model.names[0] ?? model.id}.errorbar`);
    },
  });
}
