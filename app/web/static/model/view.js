// A model's page: whether it is any good, then the common questions, then the rest.

import { call, isActive, send } from "../api.js";
import { box, button, el, link, save, title } from "../dom.js";
import { choicesOf } from "../fitting/refit.js";
import { deleteModels, exportModel, nameModel } from "../library/models.js";
import { reporting } from "../messages.js";
import { go, redraw } from "../state.js";
import { codePart } from "./code.js";
import { effectsPart } from "./effects.js";
import { evaluationPart } from "./evaluation.js";
import { filePart } from "./file.js";
import { optimaPart } from "./optima.js";
import { parametersPart, speakForThemselves } from "./parameters.js";
import { folded, shown } from "./parts.js";
import { plotsPart } from "./plots.js";
import { predictPart } from "./predict.js";
import { standingCard } from "./standing.js";
import { loadSubject } from "./subject.js";
import { suggestionsPart } from "./suggestions.js";
import { endedView, progressView } from "./unfinished.js";
import { unknownPart } from "./unknown.js";

/** With more than this, the prediction takes the page's width, so that its answer stands beside its fields. */
const MANY_FEATURES = 8;

export async function modelView(id, signal) {
  const model = await call(`models/${id}`, { signal, query: { wait: 0.3 } });
  if (isActive(model)) return progressView(model, signal);
  if (model.status !== "succeeded") return endedView(model);

  const subject = await loadSubject(model, signal);
  const code = codePart(subject);
  const both = [parametersPart(subject), effectsPart(subject)].filter(Boolean);
  const [leading, second] = speakForThemselves(subject) ? both : both.reverse();
  const questions = [filePart, unknownPart, optimaPart, suggestionsPart, evaluationPart];
  const rest = [second, ...questions.map((part) => part(subject)), code];
  return box(
    "model",
    head(subject),
    standingCard(subject),
    common(
      subject,
      shown(leading, "leading"),
      shown(predictPart(subject, code.show), "predict"),
      shown(plotsPart(subject), "plots"),
    ),
    el(
      "section",
      { className: "card folds", "aria-label": "More questions" },
      rest.map((part) => folded(subject, part)),
    ),
  );
}

function common({ features }, leading, predict, plots) {
  if (features.length > MANY_FEATURES || !(leading || plots)) return box("common wide", leading, plots, predict);
  return box("common", leading, predict, plots);
}

function head({ model, target, table, signal }) {
  const status = box("status");
  const report = reporting(status, "Writing the report…", async () => {
    const response = await send(`models/${model.id}/report`, { accept: "text/html", signal });
    save(await response.blob(), `${model.names[0] ?? target.name}-report.html`);
  });
  const source = model.dataset_name ?? "its table";
  const under = [
    model.names.length > 0 && `Named ${model.names.join(", ")}. `,
    table ? ["From ", link(`#/datasets/${table.id}`, source)] : model.dataset_name && `From ${source}`,
  ];
  return [
    title(
      `Predicting ${target.name}`,
      under,
      table && model.spec.target && el("a", { href: choicesOf(model), className: "button" }, "Change the choices"),
      button("Report", report),
      button("Name", async () => (await nameModel(model)) && redraw(), "plain"),
      button("Export", () => exportModel(model), "plain"),
      button("Delete", async () => (await deleteModels([model])) && go("#/models"), "plain"),
    ),
    status,
  ];
}
