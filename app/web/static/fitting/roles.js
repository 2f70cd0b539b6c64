// What each column is, read from a request and its plan, and written back to the request.

/** Each role's name, what it means, and the kinds of column that can have it. */
export const ROLES = {
  target: { name: "Target", means: "What is predicted", kinds: ["number", "category", "date", "text"] },
  feature: { name: "Feature", means: "A value to predict from", kinds: ["number", "date"] },
  category: { name: "Category", means: "A label to predict from, with no order", kinds: ["number", "category", "text"] },
  left_out: { name: "Left out", means: "Not used", kinds: ["number", "category", "date", "text"] },
  group: { name: "Group", means: "Rows that belong together: a subject, batch or site", kinds: ["number", "category", "date", "text"] },
  time: { name: "Time", means: "Orders the rows; later ones are forecasts", kinds: ["number", "date"] },
  known_error: { name: "Known error", means: "The standard deviation of each row's target", kinds: ["number"] },
  censoring: { name: "Censoring flag", means: "Marks rows whose target is only a bound", kinds: ["number", "category"] },
};

export const isInput = (role) => role === "feature" || role === "category";

/** The roles that one column at most can have, each with that column's name. */
function holders({ target, group, time, noise, censored }) {
  return { target, group, time, known_error: noise?.column, censoring: censored?.column };
}

/** Each column's role, by name. What the request states comes first, since the plan may lag behind it. */
export function rolesOf({ dataset, body, plan }) {
  const held = new Map(Object.entries(holders(body)).map(([role, name]) => [name, role]));
  const planned = new Map(plan?.columns.map(({ name, role }) => [name, role]));
  const [listed, categorical] = [body.features && new Set(body.features), new Set(body.categorical)];
  return new Map(dataset.columns.map(({ name, kind }) => {
    if (held.has(name)) return [name, held.get(name)];
    if (listed ? !listed.has(name) : planned.get(name) === "left_out") return [name, "left_out"];
    return [name, categorical.has(name) || !ROLES.feature.kinds.includes(kind) ? "category" : "feature"];
  }));
}

/** The fields that give a role to a column, or with null to none. */
const FIELDS = {
  // What was said of the old target does not hold for the new.
  target: (name) => ({ target: name, task: null, classes: null, outcome: { kind: "auto" } }),
  group: (name) => ({ group: name }),
  time: (name) => ({ time: name }),
  known_error: (name) => ({ noise: name ? { kind: "known", column: name } : { kind: "auto" } }),
  censoring: (name) => ({ censored: name && { column: name, value: "", side: "right" } }),
};

/** The request in which one column has another role, and the features are otherwise as shown. */
export function withRole(choices, name, role) {
  const roles = rolesOf(choices);
  const was = roles.get(name);
  const request = { ...choices.request, ...FIELDS[was]?.(null), ...FIELDS[role]?.(name) };
  const { kind } = choices.dataset.columns.find((column) => column.name === name);
  const others = (names) => (names ?? []).filter((each) => each !== name);
  request.categorical = [...others(request.categorical), ...(role === "category" && kind !== "category" ? [name] : [])];
  if (request.family?.kind === "curve") return { ...request, features: null };
  // Until the user takes a column in or out, the service chooses the features.
  if (role in FIELDS) return { ...request, features: request.features && others(request.features) };
  if (isInput(role) && isInput(was)) return request;
  roles.set(name, role);
  return { ...request, features: [...roles.keys()].filter((each) => isInput(roles.get(each))) };
}
