// How a part of the page is laid out. A part is `{name, hint, build}`, or nothing where the model
// cannot answer it. `build` returns its nodes, and only then is the service asked anything.

import { box, card, el, fill } from "../dom.js";

export function shown(part, className) {
  if (!part) return null;
  const node = card(part.name, part.build());
  node.classList.add(className);
  return node;
}

/** Built when it is first opened. With a `key`, it is open again after a reload. */
export function lazily(subject, key, summary, build) {
  const body = box("fold");
  const node = el("details", { open: Boolean(key && subject.recall(`open/${key}`)) }, el("summary", {}, summary), body);
  const follow = () => node.open && !body.hasChildNodes() && fill(body, build());
  node.ontoggle = () => {
    if (key) subject.remember(`open/${key}`, node.open);
    follow();
  };
  follow();
  return node;
}

export function folded(subject, part) {
  if (!part) return null;
  return lazily(
    subject,
    part.name,
    [el("h2", {}, part.name), el("span", { className: "quiet" }, part.hint)],
    part.build,
  );
}
