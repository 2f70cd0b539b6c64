// Predictions for a whole file, which comes back in its own form with the answers added.

import { send } from "../api.js";
import { announce, box, button, el, filePicker, fill, quiet, save } from "../dom.js";
import { problem } from "../messages.js";
import { readingOptions } from "../reading/options.js";
import { answerBox, cautions } from "./answer.js";
import { Unreadable, entry, read } from "./entries.js";

function nameOf(file, response) {
  const [, extension = "csv"] = response.headers.get("Content-Disposition")?.match(/filename="[^"]*\.(\w+)"/) ?? [];
  return `${file.name.replace(/\.\w+$/, "")}-predicted.${extension}`;
}

function build(subject) {
  const { model, target, classes } = subject;
  const options = { label: `Add the chance that ${target.name} is above`, limit: true, placeholder: "no limit" };
  const limit = !classes && entry(subject, "file/limit", target, options);
  const [zone, ways] = [box("drop-here"), box("")];
  let [file, query, sheets] = [null, {}, []];

  /** Shows the controls for reading, and returns their offers. */
  function offerWays(messages) {
    sheets = messages.find(({ facts }) => facts?.sheets)?.facts.sheets ?? sheets;
    const { node, offers } = readingOptions({
      values: query,
      sheets,
      action: "Predict again",
      read: (chosen) => take(file, chosen),
    });
    fill(ways, node);
    return offers;
  }

  async function predict(signal) {
    const valueOf = await read(limit ? [limit] : [], signal);
    const asked = { ...query, layout: "original", thresholds: limit ? valueOf(limit) : null };
    const response = await send(`models/${model.id}/predictions`, { file, query: asked, accept: "*/*", signal });
    const [content, name] = [await response.blob(), nameOf(file, response)];
    signal.throwIfAborted();
    save(content, name);
    announce(`Downloaded ${name}`);
    const notes = JSON.parse(response.headers.get("Errorbar-Warnings") ?? "[]");
    return [
      box(
        "actions",
        el("p", {}, "Downloaded ", el("strong", {}, name)),
        button("Download again", () => save(content, name), "small"),
      ),
      cautions(subject, notes, { offers: offerWays(notes) }),
    ];
  }

  const answer = answerBox(subject, (signal) =>
    predict(signal).catch((error) => {
      if (signal.aborted || error instanceof Unreadable) throw error;
      return problem(error, offerWays([error]));
    }),
  );

  function take(chosen, reading) {
    // Options belong to a file, and are kept if it is chosen again after an edit.
    if (chosen.name !== file?.name) [query, sheets] = [{}, []];
    [file, query] = [chosen, reading ?? query];
    // The controls for reading are about to be replaced.
    if (reading) answer.node.focus();
    answer.ask();
  }

  if (limit) limit.control.addEventListener("input", () => answer.outdate("Choose the file again."));
  const invite = quiet(
    "Or drop one here. It needs the features' columns, and comes back as it is, with the answers added.",
  );
  return [
    fill(zone, filePicker(zone, "Choose a file", take, "primary"), invite),
    limit && box("entries alone", limit.node),
    answer.node,
    ways,
  ];
}

export function filePart(subject) {
  return subject.features.length || subject.group
    ? { name: "Predict a file", hint: "Your rows, with the answers added", build: () => build(subject) }
    : null;
}
