// What each column is, read from a request and its plan, and written back to the request.

/** Each role's name, what it means, and the kinds of column that can have it. */
export const ROLES = {
  target: { name: "Target", means: "What is predicted", kinds: ["number", "category", "date", "text"] },
  feature: { name: "Feature", means: "A value to predict from", kinds: ["number", "date"] },
  category: {
    name: "Category",
    means: "A label to predict from, with no order",
    kinds: ["number", "category", "text"],
  },
  left_out: { name: "Left out", means: "Not used", kinds: ["number", "category", "date", "text"] },
  group: {
    name: "Group",
    means: "Rows that belong together: a subject, batch or site",
    kinds: ["number", "category", "date", "text"],
  },
  time: { name: "Time", means: "Orders the rows; later ones are forecasts", kinds: ["number", "date"] },
  known_error: { name: "Known error", means: "The standard deviation of each row's target", kinds: ["number"] },
  censoring: {
    name: "Censoring flag",
    means: "Marks rows whose target is only a bound",
    kinds: ["number", "category"],
  },
};

export const isInput = (role) => role === "feature" || role === "category";

/** The roles that one column at most can have, each with that column's name. */
function holders({ target, group, time, noise, censored }) {
  return { target, group, time, known_error: noise?.column, censoring: censored?.column };
}

/** Whether the service leaves a column out of its own accord, as far as the last plan tells. */
function dropped({ plan, planned, body }) {
  const asked = new Set([
    ...(planned?.leave_out ?? []),
    ...(body.family?.kind === "curve" ? [] : (body.categorical ?? [])),
  ]);
  return new Set(
    plan?.columns.filter(({ name, role }) => role === "left_out" && !asked.has(name)).map(({ name }) => name),
  );
}

/** Each column's role, by name. What the request states comes first, since the plan may lag behind it. */
export function rolesOf(choices) {
  const { dataset, body } = choices;
  const held = new Map(Object.entries(holders(body)).map(([role, name]) => [name, role]));
  const [listed, leftOut, categorical] = [body.features, body.leave_out, body.categorical].map(
    (names) => new Set(names),
  );
  const unused = dropped(choices);
  return new Map(
    dataset.columns.map(({ name, kind }) => {
      if (held.has(name)) return [name, held.get(name)];
      if (leftOut.has(name) || (body.features ? !listed.has(name) : unused.has(name))) return [name, "left_out"];
      return [name, categorical.has(name) || !ROLES.feature.kinds.includes(kind) ? "category" : "feature"];
    }),
  );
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

/** The request in which one column has another role. */
export function withRole(choices, name, role) {
  const request = { ...choices.request, ...FIELDS[rolesOf(choices).get(name)]?.(null), ...FIELDS[role]?.(name) };
  const { kind } = choices.dataset.columns.find((column) => column.name === name);
  const having = (names, wanted) => [...(names ?? []).filter((each) => each !== name), ...(wanted ? [name] : [])];
  return {
    ...request,
    features: request.features && having(request.features, !(role in FIELDS)),
    categorical: having(request.categorical, role === "category" && kind !== "category"),
    leave_out: having(request.leave_out, role === "left_out"),
  };
}

/** Give a column a role. One that the service would leave out, such as an id, comes in only by a list of all the features. */
export async function assign(choices, name, role) {
  function insist() {
    const [roles, { request }] = [rolesOf(choices), choices];
    if (roles.get(name) !== "left_out" || request.leave_out?.includes(name) || request.family?.kind === "curve") return;
    choices.change({
      ...request,
      features: [...roles.keys()].filter((each) => each === name || isInput(roles.get(each))),
    });
  }
  const planning = choices.change(withRole(choices, name, role));
  insist();
  await planning;
  insist();
}
