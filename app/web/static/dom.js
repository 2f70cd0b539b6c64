// Small builders. Text only ever enters the page as text nodes, so no name can become markup.

/** An element. `props` are its properties, or attributes where the name has a hyphen. */
export function el(tag, props = {}, ...children) {
  const node = document.createElement(tag);
  fill(node, ...children);
  for (const [name, value] of Object.entries(props)) {
    if (name.includes("-") || name === "role") node.setAttribute(name, value);
    else node[name] = value;
  }
  return node;
}

/** Replace a node's children. Lists are flattened, and false, null and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const box = (className, ...children) => el("div", { className }, children);
export const quiet = (...children) => el("p", { className: "quiet" }, children);
export const heading = (text) => el("h1", { tabIndex: -1 }, text);
export const field = (label, control) => el("label", { className: "field" }, label, control);

export function card(title, ...children) {
  return el("section", { className: "card" }, title && el("h2", {}, title), children);
}

export function button(text, onclick, className = "") {
  return el("button", { type: "button", onclick, className }, text);
}

/** `choices` are texts, or pairs of a value and its text. */
export function select(choices, props = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return el("select", props, pairs.map(([value, text]) => el("option", { value }, text)));
}

/** A table that scrolls sideways by itself, also by keyboard. */
export function table(label, heads, rows) {
  const head = el("tr", {}, heads.map((cell) => el("th", { scope: "col" }, cell)));
  const body = rows.map((row) => el("tr", {}, row.map((cell) => el("td", {}, cell))));
  const props = { className: "scroll", tabIndex: 0, role: "region", "aria-label": label };
  return el("div", props, el("table", {}, el("thead", {}, head), el("tbody", {}, body)));
}

export function warnings(items) {
  const each = items.map(({ message }) => el("li", {}, message));
  return each.length > 0 && el("ul", { className: "warnings", "aria-label": "Warnings" }, each);
}

export const problem = (error) => el("p", { className: "problem", role: "alert" }, error.message);

/** A handler that shows in `status` that `work` is under way, and then how it failed. */
export function reporting(status, doing, work) {
  let busy = false;
  return async (...args) => {
    if (busy) return;
    busy = true;
    fill(status, doing && el("p", { className: "quiet", role: "status" }, doing));
    try {
      fill(status, await work(...args));
    } catch (error) {
      fill(status, error.name !== "AbortError" && problem(error));
    } finally {
      busy = false;
    }
  };
}

/** Makes `zone` take a dropped file, and returns a button that asks for one. */
export function filePicker(zone, text, take, className = "") {
  const input = el("input", { type: "file", hidden: true });
  input.onchange = () => {
    if (input.files.length) take(input.files[0]);
    input.value = "";
  };
  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    if (event.dataTransfer.files.length) take(event.dataTransfer.files[0]);
  };
  return [button(text, () => input.click(), className), input];
}
