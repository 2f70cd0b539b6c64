// Three ways to predict: a form that answers as you type, a file, and the same call as curl.

import { address, call, hasKey, send } from "./api.js";
import { box, button, card, el, field, filePicker, fill, problem, quiet, reporting, select, warnings } from "./dom.js";
import { figure, percent, plusMinus } from "./format.js";

const PAUSE_MS = 120;
const MOST_CLASSES = 8;

/** The control for one feature, and the node that holds it. An empty control means unknown. */
function control({ name, kind, levels, lower, upper, typical }) {
  if (kind === "category") {
    const input = select([...levels, ["", "(unknown)"]], { value: typical });
    return [input, field(name, input)];
  }
  const timed = [lower, upper, typical].some((value) => String(value).includes("T"));
  const type = kind === "number" ? "number" : timed ? "datetime-local" : "date";
  const value = kind === "number" ? typical : timed ? `${typical}T00:00`.slice(0, 16) : typical;
  const input = el("input", { type, step: kind === "number" ? "any" : "", value, placeholder: "unknown" });
  if (kind !== "number" || !(lower < upper)) return [input, field(name, input)];

  // The slider is for pointers. The field beside it does the same by keyboard.
  const step = 10 ** Math.floor(Math.log10((upper - lower) / 50));
  const range = { min: Math.floor(lower / step), max: Math.ceil(upper / step), value: typical / step };
  const slider = el("input", { type: "range", ...range, tabIndex: -1, "aria-hidden": "true" });
  slider.oninput = () => (input.value = Number((slider.value * step).toPrecision(14)));
  input.oninput = () => (slider.value = input.value / step);
  return [input, box("sliding", field(name, input), slider)];
}

function numberAnswer(target, { mean, sd, lower, upper, noise_sd, weight_sd }) {
  return [
    quiet(target),
    el("p", { className: "value" }, figure(mean, sd), el("span", {}, ` ${plusMinus(sd, sd)}`)),
    el("p", {}, "9 times in 10: ", el("strong", {}, `${figure(lower, sd)} to ${figure(upper, sd)}`)),
    quiet(`Of that, noise is ${plusMinus(noise_sd, sd)} and the model's own doubt ${plusMinus(weight_sd, sd)}.`),
  ];
}

function classAnswer(target, { label, probabilities }) {
  const ranked = Object.entries(probabilities).sort((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES);
  const bars = ranked.map(([name, chance]) =>
    box("chance", el("span", {}, name), el("progress", { value: chance, "aria-hidden": "true" }), percent(chance)));
  return [quiet(target), el("p", { className: "value" }, label), bars];
}

export function formCard(model, onRequest, signal) {
  const { feature_details: features, target, classes } = model.summary;
  const controls = features.map(control);
  const answer = el("div", { className: "answer", "aria-live": "polite" });
  let [timer, newest] = [0, 0];

  async function predict() {
    const turn = ++newest;
    const cells = controls.map(([input], index) => {
      const value = input.type === "number" ? input.valueAsNumber : input.value;
      return [features[index].name, input.value === "" ? null : value];
    });
    const json = { rows: [Object.fromEntries(cells)] };
    onRequest(json);
    const nodes = await call(`models/${model.id}/predictions`, { json, signal }).then(
      ({ predictions: [found], warnings: notes }) => {
        const beyond = { message: "These values lie outside the table's, so the answer is a guess." };
        const shown = (classes ? classAnswer : numberAnswer)(target, found);
        return [shown, warnings(found.extrapolating ? [beyond, ...notes] : notes)];
      },
      problem,
    );
    if (turn === newest) fill(answer, nodes);
  }

  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(predict, PAUSE_MS);
  };
  predict();
  const onsubmit = (event) => event.preventDefault();
  const form = el("form", { className: "inputs", oninput, onsubmit }, controls.map(([, node]) => node));
  return card("Try it", form, answer);
}

export function fileCard(model) {
  const [zone, status] = [card(""), box("status")];
  const link = el("a");
  const take = reporting(status, "Predicting…", async (file) => {
    const response = await send(`models/${model.id}/predictions`, { file, accept: "text/csv" });
    URL.revokeObjectURL(link.href);
    // The byte order mark tells Excel that the file is UTF-8.
    link.href = URL.createObjectURL(new Blob(["\ufeff", await response.blob()], { type: "text/csv" }));
    link.textContent = link.download = `${file.name.replace(/\.\w+$/, "")}-predictions.csv`;
    link.click();
    const notes = JSON.parse(response.headers.get("Errorbar-Warnings") ?? "[]");
    return [el("p", { role: "status" }, "Downloaded: ", link), warnings(notes)];
  });
  return fill(
    zone,
    el("h2", {}, "Predict a whole file"),
    quiet("Drop a table with the same columns. You get its rows back with the answers added."),
    filePicker(zone, "Choose a file", take),
    status,
  );
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curlCard(model) {
  const [code, status] = [el("code"), el("span", { className: "quiet", role: "status" })];
  function show(json) {
    const lines = [
      `curl ${quoted(address(`models/${model.id}/predictions`))}`,
      hasKey() && '-H "Authorization: Bearer $ERRORBAR_API_KEY"',
      "-H 'Content-Type: application/json'",
      `-d ${quoted(JSON.stringify(json))}`,
    ];
    code.textContent = lines.filter(Boolean).join(" \\\n  ");
    status.textContent = "";
  }
  async function copy() {
    try {
      await navigator.clipboard.writeText(code.textContent);
      status.textContent = "Copied.";
    } catch {
      // Browsers keep the clipboard from pages that are not served over HTTPS or from localhost.
      getSelection().selectAllChildren(code);
      status.textContent = "Selected. Copy it with your keyboard or menu.";
    }
  }
  const node = card("The same call from your code", el("pre", {}, code), box("actions", button("Copy", copy), status));
  return { node, show };
}
