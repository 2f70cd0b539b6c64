// The public API, with the key asked for when the service wants one.

const KEY = "errorbar-key";
let asking = null;

export const hasKey = () => sessionStorage.getItem(KEY) !== null;
export const address = (path) => new URL(`v1/${path}`, document.baseURI).href;
export const isActive = ({ status }) => status === "queued" || status === "running";

function askForKey(refused) {
  const dialog = document.getElementById("key-dialog");
  const input = dialog.querySelector("input");
  asking ??= new Promise((resolve, reject) => {
    dialog.querySelector(".problem").hidden = !refused;
    dialog.returnValue = input.value = "";
    dialog.onclose = () => {
      asking = null;
      if (!dialog.returnValue) return reject(new Error("This needs a key. Try again to enter one."));
      sessionStorage.setItem(KEY, input.value.trim());
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

/** A response that succeeded. Otherwise throws an error whose message is meant for the user. */
export async function send(path, options = {}) {
  const { json, file, query = {}, accept = "application/json", signal } = options;
  const url = new URL(address(path));
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value !== "") url.searchParams.append(name, value);
  }
  const body = json ? JSON.stringify(json) : file;
  const key = sessionStorage.getItem(KEY);
  const headers = { Accept: accept };
  if (body) headers["Content-Type"] = json ? "application/json" : "application/octet-stream";
  if (key) headers.Authorization = `Bearer ${key}`;
  const method = options.method ?? (body ? "POST" : "GET");
  const response = await fetch(url, { method, headers, body, signal }).catch((error) => {
    if (signal?.aborted) throw error;
    const message = "The service does not answer. Check that it is running, then try again.";
    throw Object.assign(new Error(message), { status: 503 });
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (key === sessionStorage.getItem(KEY)) await askForKey(key !== null);
    return send(path, options);
  }
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The service answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const call = async (path, options) => (await send(path, options)).json();

/** Ask for a model, and go to its page. */
export async function fit(request) {
  const model = await call("models", { json: request, query: { wait: 0 } });
  go(`#/models/${model.id}`);
}

/** Show a view, afresh if it is the present one. */
export function go(hash) {
  if (location.hash === hash) window.dispatchEvent(new Event("hashchange"));
  else location.hash = hash;
}
