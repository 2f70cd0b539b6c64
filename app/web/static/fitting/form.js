// The request to fit a table: its choices, what the service says of them, and the button.

import { call } from "../api.js";
import { box, button, card, el, fill, form, reveal } from "../dom.js";
import { counted } from "../format.js";
import { LEFT_OUT, problem, reporting, warnings } from "../messages.js";
import { place, remember, setParams, whenShown } from "../state.js";
import { listing } from "../words.js";
import { Choices } from "./choices.js";
import { columnsTable } from "./columns.js";
import { controlOf } from "./controls.js";
import { modelFields } from "./model.js";
import { outcomeFields, outcomeWords } from "./outcome.js";
import { fit, withRemedy } from "./refit.js";
import { isInput } from "./roles.js";

/** A link from a model's page names it as `from`. Its choices are taken once, so that later ones survive a reload. */
async function takeLink(dataset, signal) {
  const { from, field } = Object.fromEntries(place().params);
  const model = from && (await call(`models/${encodeURIComponent(from)}`, { signal }).catch(() => null));
  signal.throwIfAborted();
  if (model?.spec.target && model.dataset_id === dataset.id) remember(`choices:${dataset.id}`, model.spec);
  setParams({ from: null, field: null });
  return field;
}

function sentence(plan) {
  const inputs = plan.columns.filter(({ role }) => isInput(role) || role === "time").map(({ name }) => name);
  const source = inputs.length ? `from ${listing(inputs, 4)}` : "with no features";
  return ["Predict ", el("strong", {}, plan.target), ` (${outcomeWords(plan)}) ${source}.`];
}

/** Puts the choices' problem beside the control at fault, or else in `fallback`. Returns that control. */
function troubleShower(root, fallback, offers) {
  const slot = box("");
  let control = null;
  return (trouble) => {
    control?.removeAttribute("aria-invalid");
    const pointer = trouble?.errors?.[0]?.pointer ?? "";
    control = controlOf(root, pointer.slice(1).replaceAll("/", "."));
    if (control?.validity && !trouble.unfinished) control.ariaInvalid = "true";
    fill(slot, trouble && !trouble.unfinished && problem(trouble, offers));
    const cell = control?.closest(".roles tr")?.lastChild;
    if (cell) cell.append(slot);
    else (control?.closest(".scroll, .fields") ?? control?.closest(".field") ?? fallback).after(slot);
    return control ?? Object.assign(slot, { tabIndex: -1 });
  };
}

/** The form, and the `offers` of the whole view. `shown` are the warnings that the view has already. */
export async function fitForm(dataset, shown, readingOffers, signal) {
  const focused = await takeLink(dataset, signal);
  const choices = new Choices(dataset, signal);
  await choices.start();

  const offers = {
    ...readingOffers,
    model(remedy) {
      if (!remedy.field) return null;
      if (remedy.value === undefined) return () => reveal(controlOf(node, remedy.field) ?? summary);
      return () => {
        choices.change(withRemedy(choices.request, remedy));
        const named = [...node.querySelectorAll("[data-column]")].find(({ dataset: { column } }) =>
          [remedy.value].flat().includes(column),
        );
        reveal(named ?? controlOf(node, remedy.field) ?? summary);
      };
    },
  };
  const [notes, status] = [el("div", { tabIndex: -1 }), box("")];
  const summary = el("p", { role: "status", tabIndex: -1 });
  let culprit = null;
  const submit = reporting(
    status,
    "Starting…",
    async () => {
      if (choices.trouble?.unfinished || choices.trouble?.status === 422) return reveal(culprit);
      await choices.change(choices.request);
      return choices.trouble ? reveal(culprit) : fit(choices.body);
    },
    offers,
  );
  const node = form(
    submit,
    card(
      "What do you want to predict?",
      outcomeFields(choices),
      el("h3", {}, "What each column is"),
      columnsTable(choices),
      notes,
      el("h3", {}, "The model"),
      modelFields(choices),
    ),
    box("bar", box("", summary, status), el("button", { className: "primary" }, "Fit a model")),
  );

  const showTrouble = troubleShower(node, notes, offers);
  const isNew = ({ code, message }) => !LEFT_OUT.includes(code) && !shown.some((other) => other.message === message);
  choices.watch(({ plan, trouble, busy }) => {
    node.ariaBusy = String(busy);
    if (busy) return;
    culprit = showTrouble(trouble);
    const news = trouble ? [] : plan.warnings.filter(isNew);
    fill(notes, warnings(news, offers));
    const stop = trouble?.status === 422 ? "This cannot be fitted as it stands." : trouble?.statement;
    const pointer = trouble ? ["Show me", culprit] : news.length && [counted(news.length, "warning"), notes];
    fill(
      summary,
      trouble ? stop : sentence(plan),
      " ",
      pointer && button(pointer[0], () => reveal(pointer[1]), "plain small"),
    );
  });
  if (focused) whenShown(() => reveal(controlOf(node, focused) ?? summary), signal);
  return { node, offers };
}
