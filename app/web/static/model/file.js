// Predictions for a whole file, which comes back in its own form with the answers added.

import { send } from "../api.js";
import { announce, box, button, el, save } from "../dom.js";
import { entry, read } from "./entries.js";
import { askedOfFile } from "./sending.js";

const WORDS = {
  invite: "It needs the features' columns, and comes back as it is, with the answers added.",
  again: "Predict again",
};

function nameOf(file, response) {
  const [, extension = "csv"] = response.headers.get("Content-Disposition")?.match(/filename="[^"]*\.(\w+)"/) ?? [];
  return `${file.name.replace(/\.\w+$/, "")}-predicted.${extension}`;
}

function build(subject) {
  const { model, target, classes } = subject;
  const options = { label: `Add the chance that ${target.name} is above`, limit: true, placeholder: "no limit" };
  const limit = !classes && entry(subject, "file/limit", target, options);

  const { zone, answer, ways } = askedOfFile(subject, WORDS, async (file, query, signal) => {
    const valueOf = await read(limit ? [limit] : [], signal);
    const asked = { ...query, layout: "original", thresholds: limit ? valueOf(limit) : null };
    const response = await send(`models/${model.id}/predictions`, { file, query: asked, accept: "*/*", signal });
    const [content, name] = [await response.blob(), nameOf(file, response)];
    signal.throwIfAborted();
    save(content, name);
    announce(`Downloaded ${name}`);
    const done = box(
      "actions",
      el("p", {}, "Downloaded ", el("strong", {}, name)),
      button("Download again", () => save(content, name), "small"),
    );
    return [done, JSON.parse(response.headers.get("Errorbar-Warnings") ?? "[]")];
  });

  if (limit) limit.control.addEventListener("input", () => answer.outdate("Choose the file again."));
  return [zone, limit && box("entries alone", limit.node), answer.node, ways];
}

export function filePart(subject) {
  return subject.features.length || subject.group
    ? { name: "Predict a file", hint: "Your rows, with the answers added", build: () => build(subject) }
    : null;
}
