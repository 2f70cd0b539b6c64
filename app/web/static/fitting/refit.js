// From a request to its model's page, and from a model back to the choices that made it.

import { call } from "../api.js";
import { go, remember } from "../state.js";

/** Ask for a model, and go to its page. */
export async function fit(request) {
  const model = await call("models", { json: request, query: { wait: 0 } });
  go(`#/models/${model.id}`);
}

export const valueAt = (request, field) => field.split(".").reduce((part, name) => part?.[name], request);

/** A copy of a request with one field set, such as `outcome.kind`. A new kind drops the old one's options. */
export function withField(request, field, value) {
  const [name, ...rest] = field.split(".");
  if (!rest.length) return { ...request, [name]: value };
  const kept = ["kind", "method"].includes(rest[0]) ? {} : (request[name] ?? {});
  return { ...request, [name]: withField(kept, rest.join("."), value) };
}

/** A copy of a request with a remedy applied. */
export function withRemedy(request, { field, value, change }) {
  if (change === "set") return withField(request, field, value ?? undefined);
  const others = (valueAt(request, field) ?? []).filter((each) => !value.includes(each));
  return withField(request, field, change === "add" ? [...others, ...value] : others);
}

/** The address of a model's table, filled in with the model's choices. `field` is the one to focus. */
export function choicesOf(model, field) {
  return `#/datasets/${model.dataset_id}?${new URLSearchParams({ from: model.id, ...(field && { field }) })}`;
}

/**
 * The offers of a model's page. A choice with a value refits. One without returns to the table, and
 * so does another way to read the table's file.
 */
export function refitOffers(model) {
  const ofTable = (remedy) => model.warnings.some(({ remedies }) => remedies.includes(remedy));
  return {
    reading(remedy) {
      if (!model.dataset_id || !ofTable(remedy)) return null;
      return () => {
        remember(`remedy:${model.dataset_id}`, remedy);
        go(choicesOf(model));
      };
    },
    model(remedy) {
      const { field, value } = remedy;
      if (!field || !model.dataset_id || !model.spec.target) return null;
      if (value === undefined) return () => go(choicesOf(model, field));
      return async () => {
        const request = withRemedy(model.spec, remedy);
        await fit(request);
        remember(`choices:${model.dataset_id}`, request);
      };
    },
  };
}
