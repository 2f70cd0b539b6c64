// A model that is still being fitted, or whose fit failed or was cancelled.

import { call, isActive, send } from "../api.js";
import { box, button, card, el, fill, quiet, title } from "../dom.js";
import { choicesOf, fit, refitOffers } from "../fitting/refit.js";
import { duration } from "../format.js";
import { deleteModels } from "../library/models.js";
import { problem, reporting } from "../messages.js";
import { go, redraw } from "../state.js";

const RETRY_MS = 2000;

const source = (model) => model.dataset_name && `From ${model.dataset_name}`;

export function progressView(model, signal) {
  const bar = el("progress", { max: 1, value: 0, "aria-label": "Progress of the fit" });
  const [phase, left, status] = [el("span", { role: "status" }, "starting"), el("span"), box("status")];
  const job = `jobs/${model.job_id}`;

  async function poll() {
    try {
      const now = await call(job, { signal, query: { wait: 0.5 } });
      if (!isActive(now)) return redraw();
      const { fraction, phase: doing, eta_seconds: eta } = now.progress;
      const text = now.status === "queued" ? "waiting for a worker" : (doing ?? "starting");
      if (phase.textContent !== text) phase.textContent = text;
      bar.value = fraction;
      left.textContent = `${Math.floor(100 * fraction)}%${eta ? `, about ${duration(eta)} left` : ""}`;
      poll();
    } catch (error) {
      if (signal.aborted) return;
      if (!(error.status >= 500 || error.status === 429)) return fill(status, problem(error));
      // A fit outlives a restart of the service, so keep asking.
      phase.textContent = "the service does not answer; trying again";
      setTimeout(poll, RETRY_MS);
    }
  }
  poll();
  const cancel = reporting(status, "Stopping…", async () => void (await send(`${job}/cancel`, { method: "POST" })));
  return [
    title(`Fitting ${model.spec.target ?? "an average"}`, source(model)),
    card(
      "",
      box("phase", phase, left),
      bar,
      quiet("You can leave this page. The fit goes on, and is listed under Models."),
      button("Cancel", cancel),
      status,
    ),
  ];
}

export function endedView(model) {
  const [status, failed] = [box("status"), model.status === "failed"];
  const actions = [
    model.dataset_id &&
      el("a", { href: choicesOf(model), className: `button${failed ? " primary" : ""}` }, "Change the choices"),
    button(
      "Fit again",
      reporting(status, "", () => fit(model.spec)),
      failed ? "" : "primary",
    ),
    button("Delete", async () => (await deleteModels([model])) && go("#/models"), "plain"),
  ];
  const why = failed ? problem(model.failure, refitOffers(model)) : el("p", {}, "Nothing of it was kept.");
  return [
    title(`The fit of ${model.spec.target} ${failed ? "failed" : "was cancelled"}`, source(model)),
    card("", why, box("actions", actions), status),
  ];
}
