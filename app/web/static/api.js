// The public API, with the key asked for when the service wants one.

import { recall, remember } from "./state.js";

let asking = null;
const sentFiles = new WeakSet();

export const hasKey = () => recall("key") !== null;
export const address = (path) => new URL(`v1/${path}`, document.baseURI).href;
export const isActive = ({ status }) => status === "queued" || status === "running";

/** A request that failed. It has the fields of a warning, so that messages.js words both. */
export class Problem extends Error {
  constructor({ status, code, statement, detail, facts = {}, remedies = [], errors = [] }) {
    super(statement ?? detail ?? `The service answered ${status}.`);
    Object.assign(this, { status, code, statement: this.message, facts, remedies, errors });
  }
}

function askForKey(refused) {
  const dialog = document.getElementById("key-dialog");
  const input = dialog.querySelector("input");
  asking ??= new Promise((resolve, reject) => {
    dialog.querySelector(".problem").hidden = !refused;
    dialog.returnValue = input.value = "";
    dialog.onclose = () => {
      asking = null;
      if (!dialog.returnValue) return reject(new Error("This needs a key. Try again to enter one."));
      remember("key", input.value.trim());
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

/**
 * A file that changed on disk after it was chosen cannot be sent. Chromium refuses to read it, and
 * Firefox would send the new bytes under the old length.
 */
async function checkUnchanged(file) {
  const bytes = await file.arrayBuffer().catch(() => null);
  if (bytes?.byteLength === file.size) return;
  throw new Problem({
    code: "file_changed",
    statement: `“${file.name}” has changed or moved since you chose it. Choose it again.`,
  });
}

/** A response that succeeded; otherwise throws a `Problem`. A query value of "" or null is left out. */
export async function send(path, options = {}) {
  const { json, file, query = {}, accept = "application/json", signal } = options;
  const url = new URL(address(path));
  for (const [name, value] of Object.entries(query)) {
    // A list is sent as it is, so [""] is the way to send an empty value.
    const values = Array.isArray(value) ? value : (value ?? "") === "" ? [] : [value];
    for (const each of values) url.searchParams.append(name, each);
  }
  const body = json ? JSON.stringify(json) : file;
  const key = recall("key");
  const headers = { Accept: accept };
  if (body) headers["Content-Type"] = json ? "application/json" : "application/octet-stream";
  if (key) headers.Authorization = `Bearer ${key}`;
  const method = options.method ?? (body ? "POST" : "GET");
  if (sentFiles.has(file)) await checkUnchanged(file);
  if (file) sentFiles.add(file);
  const response = await fetch(url, { method, headers, body, signal }).catch((error) => {
    const statement = "The service does not answer. Check that it is running, then try again.";
    throw signal?.aborted ? error : new Problem({ status: 503, code: "no_answer", statement });
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (key === recall("key")) await askForKey(key !== null);
    return send(path, options);
  }
  throw new Problem({ ...(await response.json().catch(() => ({}))), status: response.status });
}

export const call = async (path, options) => (await send(path, options)).json();

/** For `catch`, where what is not there is no failure. */
export function nullIfAbsent(error) {
  if (error.status === 404) return null;
  throw error;
}

/** Every item of a list, or the first `most`, and the cursor of the rest. */
export async function listed(path, query, signal, most = Infinity) {
  const items = [];
  let next = null;
  do {
    const page = await call(path, {
      signal,
      query: { ...query, cursor: next, limit: Math.min(1000, most - items.length) },
    });
    items.push(...page.items);
    ({ next } = page);
  } while (next && items.length < most);
  return { items, next };
}
