// A question that must be answered before anything else.

import { box, button, el, fill, form } from "./dom.js";
import { reporting } from "./messages.js";

/**
 * Shows `body` and a button that says `action`, whose press runs `work`. If that fails the dialog
 * stays, so that it can be tried again. Resolves to whether the work was done.
 */
export function ask({ title, body, action, work, danger = false }) {
  const dialog = el("dialog", { "aria-label": title });
  const status = box("status");
  const submit = reporting(status, "Working…", async () => {
    await work();
    dialog.close("done");
  });
  const cancel = button("Cancel", () => dialog.close());
  cancel.autofocus = danger;
  const actions = box("actions", el("button", { className: danger ? "danger" : "primary" }, action), cancel);
  document.body.append(fill(dialog, form(submit, el("h2", {}, title), body, status, actions)));
  const leave = () => dialog.close();
  window.addEventListener("hashchange", leave);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      window.removeEventListener("hashchange", leave);
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}
