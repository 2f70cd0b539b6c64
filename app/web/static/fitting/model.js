// The shape of the model, the effort, and the choices that few need.

import { box, button, check, el, field, more } from "../dom.js";
import { redraw, remember } from "../state.js";
import { capital, FAMILIES, METHODS, NOISES } from "../words.js";
import { bound, boundNumber, boundSelect, when } from "./controls.js";
import { equation } from "./equation.js";
import { withField } from "./refit.js";

const listed = (words) => Object.entries(words).map(([value, text]) => [value, capital(text)]);
const is =
  (part, kind) =>
  ({ request }) =>
    (request[part]?.kind ?? "auto") === kind;

function shape(choices) {
  // Another shape may be tried without losing an equation.
  const earlier = { curve: { formula: "" }, polynomial: { degree: 2 } };
  function write(request, kind) {
    earlier[request.family?.kind] = request.family;
    return { ...request, family: { ...earlier[kind], kind } };
  }
  const interactions = bound(choices, el("input", { type: "checkbox" }), "family.interactions", { fallback: false });
  const layers = bound(choices, el("input", { pattern: " *\\d+([, ]+\\d+)* *", required: true }), "family.hidden", {
    read: ({ family }) => (family?.hidden ?? [16]).join(", "),
    write: (request, text) => withField(request, "family.hidden", text.match(/\d+/g).map(Number)),
  });
  return [
    field(
      "Shape of the model",
      boundSelect(choices, listed({ ...FAMILIES, auto: "choose for me", curve: "my own equation" }), "family.kind", {
        write,
      }),
    ),
    when(
      choices,
      is("family", "polynomial"),
      box(
        "",
        field("Degree", boundNumber(choices, "family.degree", { required: true })),
        check(interactions, "With products of pairs"),
      ),
    ),
    when(choices, is("family", "network"), field("Units in each layer", layers, "Such as 16, or 32, 16")),
  ];
}

function scatter(choices) {
  const extra = bound(choices, el("input", { type: "checkbox" }), "noise.extra", { fallback: true });
  const kind = boundSelect(choices, listed({ auto: "work it out", ...NOISES }), "noise.kind", {
    read: ({ noise }) => (noise?.kind in NOISES ? noise.kind : "auto"),
  });
  const size = boundNumber(choices, "noise.sd", {
    placeholder: "Learn it",
    ofTarget: true,
    read: ({ noise }) => noise?.sd ?? (noise?.precision ? noise.precision ** -0.5 : null),
    write: (request, sd) => ({ ...request, noise: { kind: "gaussian", sd } }),
  });
  const known = is("noise", "known");
  return [
    when(choices, (now) => !known(now), field("Scatter of the measurements", kind)),
    when(
      choices,
      (now) => is("noise", "auto")(now) || is("noise", "gaussian")(now),
      field("Its standard deviation, if known", size),
    ),
    when(choices, known, check(extra, "Learn more scatter on top of the known errors")),
  ];
}

function sampling(choices) {
  const count = (name) =>
    boundNumber(choices, `inference.${name}`, {
      placeholder: "The usual",
      write: (request, value) => withField(request, `inference.${name}`, value ?? undefined),
    });
  const samples = ({ request }) => ["hmc", "metropolis"].includes(request.inference?.method);
  return when(
    choices,
    samples,
    field("Draws in each chain", count("draws")),
    field("Steps of warm-up", count("warmup")),
  );
}

export function modelFields(choices) {
  const efforts = [
    ["standard", "Standard"],
    ["quick", "Quick: faster, a little less accurate"],
  ];
  const scales = [
    ["auto", "Work it out"],
    ["none", "As it is"],
    ["log", "In logs: errors are relative"],
  ];
  const methods = [
    ["laplace", `${METHODS.laplace}: seconds`],
    ["hmc", `${METHODS.hmc}: slower, more exact`],
  ];
  function reset() {
    remember(`choices:${choices.dataset.id}`, null);
    redraw();
  }
  const rest = more(
    "More choices",
    box(
      "fields",
      scatter(choices),
      field("Scale of the target", boundSelect(choices, scales, "outcome.transform")),
      field("Method", boundSelect(choices, methods, "inference.method")),
      sampling(choices),
      field(
        "Seed",
        boundNumber(choices, "seed", { placeholder: "0", write: (request, seed) => ({ ...request, seed: seed ?? 0 }) }),
        "The same seed gives the same model",
      ),
    ),
    button("Reset every choice", reset, "small"),
  );
  const { noise, outcome, inference, seed } = choices.request;
  rest.open = Boolean(
    noise?.kind in NOISES ||
    (outcome?.transform ?? "auto") !== "auto" ||
    (inference?.method ?? "laplace") !== "laplace" ||
    seed,
  );
  return [
    box("fields", shape(choices), field("Effort", boundSelect(choices, efforts, "effort"))),
    when(choices, is("family", "curve"), equation(choices)),
    rest,
  ];
}
