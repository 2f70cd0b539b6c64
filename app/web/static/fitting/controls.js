// Controls that show a part of the request, and change it. `data-field` names that part, so that a
// problem or a remedy can find its control.

import { el, select } from "../dom.js";
import { cell } from "../format.js";
import { valueAt, withField } from "./refit.js";

const PAUSE_MS = 400;

/** `read` and `write` turn the request into the control's value and back; by default, the field's own. */
export function bound(choices, control, path, { fallback = "", read, write } = {}) {
  read ??= (request) => valueAt(request, path) ?? fallback;
  write ??= (request, value) => withField(request, path, value);
  const property = control.type === "checkbox" ? "checked" : "value";
  control.dataset.field = path;
  const typed = !["select-one", "checkbox"].includes(control.type);
  let shown;
  control.addEventListener(typed ? "input" : "change", () => {
    if (!control.validity.valid) return;
    const request = write(choices.request, control[property]);
    shown = read(request);
    choices.change(request, typed ? PAUSE_MS : 0);
  });
  choices.watch(({ request }) => {
    const value = read(request);
    // What is being typed is left alone.
    if (typed && value === shown) return;
    // A request made through the API may hold a value that the page does not offer.
    if (control.options && ![...control.options].some((option) => option.value === value)) {
      control.append(el("option", { value }, value));
    }
    control[property] = shown = value;
    control.setCustomValidity("");
  });
  return control;
}

export const boundSelect = (choices, options, path, how) =>
  bound(choices, select(options), path, { fallback: options[0][0], ...how });

/** NaN unless the text is one number beyond doubt. A browser's own number field reads 7,5 as 75. */
function parsed(text, decimalComma, form) {
  const plain = text.trim().replace("−", "-");
  const clock = form.time && plain.match(/^(\d+):([0-5]\d)(?::([0-5]\d))?$/);
  if (clock) return clock.slice(1).reduce((hours, part, index) => hours + (part ?? 0) / 60 ** index, 0);
  if (decimalComma && /^-?[1-9]\d{0,2}\.\d{3}$/.test(plain)) return NaN;
  const [, digits, percent] =
    (decimalComma ? plain.replace(",", ".") : plain).match(/^([-+]?[\d.]+(?:e[-+]?\d+)?) ?(%?)$/i) ?? [];
  const value = Number(digits) / (percent || form.percent ? 100 : 1);
  return Number.isFinite(value) ? value : NaN;
}

/**
 * A number with the table's decimal mark. Empty is null. One that is `ofTarget` is a percentage or
 * a time if the target's values are.
 */
export function boundNumber(choices, path, { read, write, ofTarget, ...props } = {}) {
  read ??= (request) => valueAt(request, path);
  write ??= (request, value) => withField(request, path, value);
  const comma = choices.dataset.columns.some(({ form }) => form?.decimal === ",");
  const form = () => (ofTarget && choices.target?.form) || {};
  function written(value) {
    const { percent, time, seconds } = form();
    const shown = percent || time ? cell(value, { percent, time, seconds, suffix: percent ? "%" : "" }) : value;
    return String(shown ?? "").replace(".", comma ? "," : ".");
  }
  const input = el("input", { autocomplete: "off", ...props });
  input.oninput = () => {
    const unreadable = input.value.trim() && Number.isNaN(parsed(input.value, comma, form()));
    input.setCustomValidity(
      unreadable ? `Write a number such as 1${comma ? "," : "."}5 or 2e-3, with no mark between thousands.` : "",
    );
  };
  return bound(choices, input, path, {
    read: (request) => written(read(request)),
    write: (request, text) => write(request, text.trim() ? parsed(text, comma, form()) : null),
  });
}

/** A node that is there only while `wanted` holds of the choices. Hidden, it cannot stop the form. */
export function when(choices, wanted, ...children) {
  const node = el("fieldset", { className: "when", role: "none" }, children);
  choices.watch(() => (node.hidden = node.disabled = !wanted(choices)));
  return node;
}

/** The control of a field such as `family.formula`, or else the nearest to it. */
export function controlOf(root, path) {
  const controls = [...root.querySelectorAll("[data-field]")].filter((control) => !control.closest("[hidden]"));
  for (let parts = path.split(".").filter(Boolean); parts.length; parts = parts.slice(0, -1)) {
    const wanted = parts.join(".");
    const fields = (control) => control.dataset.field.split("|");
    const found =
      controls.findLast((control) => fields(control).includes(wanted)) ??
      controls.find((control) => fields(control).some((name) => name.startsWith(`${wanted}.`)));
    if (found) return found;
  }
  return null;
}
