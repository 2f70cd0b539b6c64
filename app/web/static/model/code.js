// The prediction on the page, as a command.

import { address, hasKey } from "../api.js";
import { box, button, el } from "../dom.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** A part that also has `show`, which takes the request's body. */
export function codePart({ model }) {
  const [code, status] = [el("code"), el("span", { className: "quiet", role: "status" })];

  function show(json) {
    const lines = [
      `curl ${quoted(address(`models/${model.id}/predictions`))}`,
      hasKey() && '-H "Authorization: Bearer $ERRORBAR_API_KEY"',
      "-H 'Content-Type: application/json'",
      `-d ${quoted(JSON.stringify(json))}`,
    ];
    code.textContent = lines.filter(Boolean).join(" \\\n  ");
    status.textContent = "";
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(code.textContent);
      status.textContent = "Copied.";
    } catch {
      // Browsers keep the clipboard from pages that are not served over HTTPS or from localhost.
      getSelection().selectAllChildren(code);
      status.textContent = "Selected. Copy it with your keyboard or menu.";
    }
  }
  const build = () => [el("pre", {}, code), box("actions", button("Copy", copy), status)];
  return { name: "From your code", hint: "The prediction above, as a command", build, show };
}
