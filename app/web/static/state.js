// What survives a reload and Back. The address says what is shown: `#/models?q=kiln`. What is too
// large or too private for it, such as a form's choices, is kept for as long as the tab is open.

/** The parts of the address: `#/models/m_1?tab=effects` has the path ["models", "m_1"]. */
export function place() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path: path.split("/").filter(Boolean), params: new URLSearchParams(query.join("?")) };
}

/** Change the address's parameters, without a new view or a step for Back. "" or null drops one. */
export function setParams(changes) {
  const { path, params } = place();
  for (const [name, value] of Object.entries(changes)) {
    if (value === "" || value === null) params.delete(name);
    else params.set(name, value);
  }
  const query = String(params);
  history.replaceState(history.state, "", `#/${path.join("/")}${query && `?${query}`}`);
}

/** Show the present view afresh. */
export const redraw = () => void window.dispatchEvent(new Event("hashchange"));

/** Show a view, afresh if it is the present one. */
export function go(hash) {
  if (location.hash === hash) redraw();
  else location.hash = hash;
}

/** Do `work` once the view that is being built is on show, unless it is left first. */
export const whenShown = (work, signal) => window.addEventListener("shown", work, { once: true, signal });

/** Keep any JSON value under a key such as `choices:ID`; null forgets it. */
export function remember(key, value) {
  if (value === null) sessionStorage.removeItem(`errorbar:${key}`);
  else sessionStorage.setItem(`errorbar:${key}`, JSON.stringify(value));
}

export const recall = (key) => JSON.parse(sessionStorage.getItem(`errorbar:${key}`));
