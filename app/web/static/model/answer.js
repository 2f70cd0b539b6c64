// The place where an answer appears. It is marked as out of date the moment an input changes, and a
// reply to inputs that have since changed is dropped.

import { announce, box, el, fill, form, reveal } from "../dom.js";
import { refitOffers } from "../fitting/refit.js";
import { problem, warnings } from "../messages.js";
import { doubts } from "./doubts.js";
import { Unreadable } from "./entries.js";
import { reworded } from "./notes.js";
import { withWords } from "./offers.js";

const PAUSE_MS = 200;

/** `work(signal)` resolves to the answer's nodes. */
export function answerBox(subject, work, offers = refitOffers(subject.model)) {
  const [content, mark] = [box("content"), el("p", { className: "state" })];
  const node = el("div", { className: "answer", tabIndex: -1 }, mark, content);
  let asking = null;

  function outdate(advice) {
    asking?.abort();
    if (content.contains(document.activeElement)) node.focus();
    content.inert = content.hasChildNodes();
    node.classList.toggle("stale", content.inert);
    node.ariaBusy = "false";
    mark.textContent = content.inert ? `Out of date. ${advice}` : "";
  }

  /** Says whether its answer is the one on show. */
  async function ask() {
    outdate("Working…");
    mark.textContent ||= "Working…";
    node.ariaBusy = "true";
    asking = new AbortController();
    const signal = AbortSignal.any([subject.signal, asking.signal]);
    const nodes = await work(signal).catch((error) =>
      problem(
        error instanceof Unreadable ? "There is no answer until the marked field is corrected." : withWords(error),
        offers,
      ),
    );
    if (signal.aborted) return false;
    fill(content, nodes).inert = false;
    node.classList.remove("stale");
    node.ariaBusy = "false";
    mark.textContent = "";
    return true;
  }
  return { node, content, ask, outdate };
}

/** Answers at once, and again whenever typing in `fields` pauses. */
export function live(subject, fields, work) {
  const answer = answerBox(subject, work);
  let timer = 0;
  const ask = () => {
    clearTimeout(timer);
    answer.ask();
  };
  const inputs = form(ask, fields);
  inputs.oninput = () => {
    answer.outdate("Working…");
    clearTimeout(timer);
    timer = setTimeout(ask, PAUSE_MS);
  };
  ask();
  return { inputs, answer: answer.node };
}

/** Answers when the button named `action` is pressed. */
export function onRequest(subject, action, fields, work, offers) {
  const answer = answerBox(subject, work, offers);
  async function ask() {
    if (!(await answer.ask())) return;
    const faulty = inputs.querySelector("[aria-invalid=true]");
    if (faulty) reveal(faulty);
    else announce((answer.content.querySelector(".headline") ?? answer.content).innerText);
  }
  const inputs = form(ask, fields, el("button", { className: "primary" }, action));
  inputs.oninput = () => answer.outdate(`Press “${action}” again.`);
  return [inputs, answer.node];
}

/** An answer's warnings, after the doubts about the model. */
export function cautions(subject, notes, { offers = refitOffers(subject.model), others } = {}) {
  return warnings(
    doubts(subject, notes, others).map((note) => withWords(reworded(subject, note))),
    offers,
  );
}
