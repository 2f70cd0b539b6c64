// One model: its progress while it is fitted, and then all that can be done with it.

import { call, fit, go, isActive, send } from "./api.js";
import { box, button, card, el, heading, problem, quiet, reporting } from "./dom.js";
import { counted, duration, methodOf, targetOf } from "./format.js";
import { plotsCard } from "./plots.js";
import { curlCard, fileCard, formCard } from "./predict.js";
import { verdictCard } from "./verdict.js";

export async function modelView(id, signal) {
  const model = await call(`models/${id}`, { signal, query: { wait: 0.3 } });
  if (isActive(model)) return [heading(`Fitting ${targetOf(model)}`), progressCard(model, signal)];

  const status = box("status");
  const act = (text, work, className) => button(text, reporting(status, "", work), className);
  const remove = act("Delete", async () => (await deleteModels([id])) && go("#/models"));
  const toTable = model.dataset_id && el("a", { href: `#/datasets/${model.dataset_id}` }, "See the table");
  if (model.status !== "succeeded") {
    const why = model.error ? problem(new Error(model.error)) : el("p", {}, "Nothing of it was kept.");
    const again = act("Fit again", () => fit(model.spec), "primary");
    const title = model.status === "failed" ? "The fit failed" : "The fit was cancelled";
    return [heading(title), card("", why, box("actions", again, remove, toTable), status)];
  }

  const { spec, summary } = model;
  const refinable = spec.inference && spec.inference.method !== "hmc" && spec.family.kind !== "hypotheses";
  const refine = refinable && act("Refine with HMC", () => fit({ ...spec, inference: { method: "hmc" } }));
  if (refine) refine.title = "Samples the posterior itself: slower, and more exact";
  const took = summary.seconds >= 0.05 ? ` in ${duration(summary.seconds)}` : "";
  const source = `From ${counted(summary.rows_used, "row")}, by ${methodOf(model)}${took}. `;
  const curl = curlCard(model);
  return [
    box("title", box("", heading(`Predicting ${summary.target}`), quiet(source, toTable)), box("actions", refine, remove)),
    status,
    verdictCard(model),
    box("columns", formCard(model, curl.show, signal), plotsCard(model, signal)),
    box("columns", fileCard(model), curl.node),
  ];
}

/** Asks first. Says whether they are gone. */
export async function deleteModels(ids) {
  if (!confirm(`Delete ${counted(ids.length, "model")}? The table stays, and can be fitted again.`)) return false;
  for (const id of ids) await send(`models/${id}`, { method: "DELETE" });
  return true;
}

function progressCard(model, signal) {
  const bar = el("progress", { max: 1, value: 0, "aria-label": "Progress of the fit" });
  const [phase, left, status] = [el("span", { role: "status" }, "Starting"), el("span"), box("status")];
  const job = `jobs/${model.job_id}`;

  async function poll() {
    try {
      const now = await call(job, { signal, query: { wait: 0.5 } });
      if (!isActive(now)) return go(location.hash);
      const { fraction, phase: doing, eta_seconds: eta } = now.progress;
      const text = now.status === "queued" ? "waiting for a worker" : doing ?? "starting";
      if (phase.textContent !== text) phase.textContent = text;
      bar.value = fraction;
      left.textContent = `${Math.floor(100 * fraction)}%${eta ? `, about ${duration(eta)} left` : ""}`;
      poll();
    } catch (error) {
      if (signal.aborted) return;
      if (!(error.status >= 500)) return status.replaceChildren(problem(error));
      // A fit outlives a restart of the service, so keep asking.
      phase.textContent = "the service does not answer; trying again";
      setTimeout(poll, 2000);
    }
  }
  poll();
  const cancel = reporting(status, "Stopping…", async () => void (await send(`${job}/cancel`, { method: "POST" })));
  return card(
    "",
    box("phase", phase, left),
    bar,
    quiet("You can leave this page. The fit goes on, and is listed under Models."),
    button("Cancel", cancel),
    status,
  );
}
