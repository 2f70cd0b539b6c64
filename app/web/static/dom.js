// Small builders. Text only ever enters the page as text nodes, so no name can become markup.

let ids = 0;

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

/** Replace a node's children. Lists are flattened, and false, null, 0 and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

export const box = (className, ...children) => el("div", { className }, children);
export const quiet = (...children) => el("p", { className: "quiet" }, children);
export const link = (href, ...children) => el("a", { href }, children);
/** `tone` is a verdict, or "" for none. */
export const tag = (text, tone = "") => el("span", { className: `tag ${tone}` }, text);
/** For screen readers alone. */
export const unseen = (text) => el("span", { className: "unseen" }, text);

/** A view's one h1. It takes the focus when the view is shown, and names the tab. */
export const heading = (text) => el("h1", { tabIndex: -1 }, text);

/** A view's heading, with a quiet line under it and its actions beside it. */
export function title(text, under, ...actions) {
  return box("title", box("", heading(text), under && quiet(under)), box("actions", actions));
}

export function card(name, ...children) {
  return el("section", { className: "card" }, name && el("h2", {}, name), children);
}

/** `className` is "primary", "danger", "plain" or "small", or several. */
export function button(text, onclick, className = "") {
  return el("button", { type: "button", onclick, className }, text);
}

/** A control under its label, and over any hint. */
export function field(label, control, hint) {
  control.id ||= `control-${++ids}`;
  const note = hint && el("span", { className: "hint", id: `hint-${++ids}` }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return box("field", el("label", { htmlFor: control.id }, label), control, note);
}

/** A checkbox or radio button beside its label. */
export const check = (control, ...label) => el("label", { className: "check" }, control, label);

/** `choices` are texts, or pairs of a value and its text. */
export function select(choices, props = {}) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return el(
    "select",
    props,
    pairs.map(([value, text]) => el("option", { value }, text)),
  );
}

/** Texts that a field offers as it is typed in, though it takes any other. */
export function suggested(input, texts) {
  const options = texts.map((value) => el("option", { value }));
  const list = el("datalist", { id: `list-${++ids}` }, options);
  input.setAttribute("list", list.id);
  return list;
}

/** A form that calls `submit` in place of leaving the page. */
export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return el("form", { onsubmit }, children);
}

/** What is one click away. */
export const more = (summary, ...children) => el("details", {}, el("summary", {}, summary), children);

/**
 * A table that scrolls sideways by itself, also by keyboard. With the class "stacked", a narrow
 * window shows each row as a block instead, with its cells under the heads that are plain text.
 */
export function table(label, heads, rows, className = "") {
  const head = el(
    "tr",
    {},
    heads.map((cell) => el("th", { scope: "col" }, cell)),
  );
  const named = (index) => (typeof heads[index] === "string" ? { "data-head": heads[index] } : {});
  const body = rows.map((row) =>
    el(
      "tr",
      {},
      row.map((cell, index) => el("td", named(index), cell)),
    ),
  );
  const props = { className: "scroll", tabIndex: 0, role: "region", "aria-label": label };
  return el("div", props, el("table", { className }, el("thead", {}, head), el("tbody", {}, body)));
}

/** Tell a screen reader what has just happened. */
export function announce(text) {
  fill(document.getElementById("announcer"), el("p", {}, text));
}

/** Move the focus to a node, opening whatever hides it. */
export function reveal(node) {
  for (let at = node; at; at = at.parentElement) if (at.tagName === "DETAILS") at.open = true;
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block: "center" });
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

/** Hand a blob to the browser as a download. */
export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
