// A question that is asked of a whole file: where it is dropped, its answer, and the ways to read it.

import { box, filePicker, fill, quiet } from "../dom.js";
import { problem } from "../messages.js";
import { readingOptions } from "../reading/options.js";
import { answerBox, cautions } from "./answer.js";
import { Unreadable } from "./entries.js";

/**
 * `work(file, query, signal)` resolves to the answer's nodes and its warnings. `again` names the
 * button that sends the file with other options.
 */
export function askedOfFile(subject, { invite, again }, work) {
  const [zone, ways] = [box("drop-here"), box("")];
  let [file, query, sheets] = [null, {}, []];

  /** Shows the controls for reading, and returns their offers. */
  function offerWays(messages) {
    sheets = messages.find(({ facts }) => facts?.sheets)?.facts.sheets ?? sheets;
    const { node, offers } = readingOptions({
      values: query,
      sheets,
      action: again,
      read: (chosen) => take(file, chosen),
    });
    fill(ways, node);
    return offers;
  }

  const answer = answerBox(subject, async (signal) => {
    try {
      const [nodes, notes] = await work(file, query, signal);
      return [nodes, cautions(subject, notes, { offers: offerWays(notes) })];
    } catch (error) {
      if (signal.aborted || error instanceof Unreadable) throw error;
      return problem(error, offerWays([error]));
    }
  });

  function take(chosen, reading) {
    // Options belong to a file, and are kept if it is chosen again after an edit.
    if (chosen.name !== file?.name) [query, sheets] = [{}, []];
    [file, query] = [chosen, reading ?? query];
    // The controls for reading are about to be replaced.
    if (reading) answer.node.focus();
    answer.ask();
  }

  fill(zone, filePicker(zone, "Choose a file", take, "primary"), quiet(`Or drop one here. ${invite}`));
  return { zone, answer, ways };
}
