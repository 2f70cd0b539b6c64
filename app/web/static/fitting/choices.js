// The choices for one table. They are kept as the request itself, and after each change the service
// is asked what it would do with them.

import { call } from "../api.js";
import { recall, remember } from "../state.js";
import { quoted } from "../words.js";
import { namesIn } from "./curves.js";

/** A new reading of a file keeps the choices, if it keeps the columns. */
export function carryChoices(from, to) {
  const request = recall(`choices:${from.id}`);
  const names = new Set(to.columns.map(({ name }) => name));
  if (request && from.columns.every(({ name }) => names.has(name))) remember(`choices:${to.id}`, request);
}

/** What the user has yet to say, as a problem. Nothing is guessed for her. */
function unfinished({ target, censored, family }) {
  const lack = (pointer, statement) => ({ statement, errors: [{ pointer }], unfinished: true });
  if (target === null) return lack("/target", "Choose the column to predict.");
  if (censored?.value === "")
    return lack("/censored/value", `Say which value of ${quoted(censored.column)} marks a bound.`);
  if (family?.formula?.trim() === "")
    return lack("/family/formula", "Choose a curve to start from, or write an equation.");
  return null;
}

export class Choices {
  /** The last plan that the service gave, the request that it was for, and what is wrong with the present one. */
  plan = null;
  planned = null;
  trouble = null;
  #views = [];
  #asking = null;

  constructor(dataset, signal) {
    Object.assign(this, { dataset, signal, request: recall(`choices:${dataset.id}`) ?? {} });
  }

  /** What is sent. An equation decides its own features, and has only the parameters that it names. */
  get body() {
    const body = { ...this.request, dataset_id: this.dataset.id };
    if (body.family?.kind !== "curve") return body;
    const named = namesIn(body.family.formula);
    const kept = Object.entries(body.family.parameters ?? {}).filter(([name]) => named.has(name.split("[")[0]));
    return { ...body, features: null, family: { ...body.family, parameters: Object.fromEntries(kept) } };
  }

  /** The column to predict, once there is one. */
  get target() {
    return this.dataset.columns.find(({ name }) => name === this.request.target);
  }

  get busy() {
    return this.#asking !== null;
  }

  /** Call `view` now, and after every change of the request or its plan. */
  watch(view) {
    this.#views.push(view);
    view(this);
  }

  /** The plan is asked for after `pause` milliseconds without another change. */
  change(request, pause = 0) {
    this.request = request;
    remember(`choices:${this.dataset.id}`, request);
    return this.ask(pause);
  }

  /** Choices that cannot be planned still need the columns' default roles to be shown beside them. */
  async start() {
    await this.ask();
    if (!this.plan) this.plan = await this.#plan({ dataset_id: this.dataset.id }, this.signal).catch(() => null);
  }

  async ask(pause = 0) {
    this.#asking?.abort();
    this.trouble = unfinished(this.request);
    const asking = (this.#asking = this.trouble ? null : new AbortController());
    this.#show();
    if (!asking) return;
    const signal = AbortSignal.any([this.signal, asking.signal]);
    try {
      if (pause) await new Promise((resolve) => setTimeout(resolve, pause));
      const { body } = this;
      const plan = await this.#plan(body, signal);
      signal.throwIfAborted();
      Object.assign(this, { plan, planned: body });
      this.request = { ...this.request, target: this.plan.target };
    } catch (error) {
      if (signal.aborted) return;
      this.trouble = error;
    }
    this.#asking = null;
    this.#show();
  }

  #plan(json, signal) {
    return call("plans", { json, signal });
  }

  #show() {
    for (const view of this.#views) view(this);
  }
}
