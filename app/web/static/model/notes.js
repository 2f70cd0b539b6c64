// The service's warnings that the page words itself, from their facts: those that hold a column's
// values, which must be as the table has them, and those that speak of a request that no reader saw.

import { cell, chance, counted, figure, plusMinus } from "../format.js";
import { listing } from "../words.js";
import { setting } from "./figures.js";

const MOST_COLUMNS = 8;

const featureOf = ({ features }, column) => features.find(({ name }) => name === column);

export const newGroup = ({ group }) => `This is for a new ${group}, so it includes how groups differ.`;
export const NO_KNOWN_ERROR = "This leaves out the known error of a measurement.";

/** Only a file's warning counts rows. A header that would be too long may lack its facts. */
function rowsOutside({ count, rows, columns, unusual }) {
  if (!columns || !rows) return null;
  const where = listing(
    columns.map(({ column, count: own }) => `${column} (${counted(own, "row")})`),
    MOST_COLUMNS,
  );
  const which = `${count.toLocaleString("en")} of ${counted(rows, "row")} ${count === 1 ? "lies" : "lie"} outside what the model has seen`;
  const mixed = unusual ? ` In ${counted(unusual, "row")}, it is the combination of values that is new.` : "";
  return `${which}${where && `, in ${where}`}.${mixed} The answers there are guesses.`;
}

/** By code, a function of the facts, the subject and the warning. Without words from it, the service's stand. */
const STATEMENTS = {
  extrapolating: rowsOutside,
  beyond_curve({ column, lower, upper }, subject, { remedies }) {
    const [from, to] = [lower, upper].map((end) => setting(end, featureOf(subject, column)));
    const missed = `The curve does not reach what you measured for any ${column} from ${from} to ${to}`;
    return remedies.length
      ? `${missed}, even with noise. Check the units, or add rows that give such readings.`
      : `${missed}, though noise could make up the gap. The figures say where it comes nearest.`;
  },
  several_solutions: ({ column, count }) => `The readings cannot tell these ${count} values of ${column} apart.`,
  open_ended({ column, lower, upper }, subject) {
    const [end, side] = [setting(lower ?? upper, featureOf(subject, column)), upper === undefined ? "below" : "above"];
    return `The search ended at ${end}, where ${column} fits well. If it can be ${side} that, the range is too short.`;
  },
  readings_disagree: ({ noise_sd: noise }, { target }) =>
    `The readings differ by more than measurements scatter, which is ${plusMinus(noise, target.form)}, so the range may be too narrow. If they are of different unknowns, ask for each by itself.`,
  target_not_reached: ({ value }, { target }) =>
    `No setting was found that gives ${cell(value, target.form)}. These come nearest.`,
  confidence_not_reached: ({ chance: best }) =>
    `No setting was found that meets the limits with the chance that you asked for. These are the likeliest to, at ${chance(best)}, whatever the goal. Loosen a limit, or change what can be set.`,
  biased_mean({ actual, predicted }, { target }) {
    if (!Number.isFinite(actual - predicted)) return null;
    const [rows, predictions] = [actual, predicted].map((each) =>
      figure(each, Math.abs(actual - predicted), target.form),
    );
    return `The mean is biased: held-out rows average ${rows}, and their predictions ${predictions}.`;
  },
};

export function reworded(subject, note) {
  const statement = note.facts && STATEMENTS[note.code]?.(note.facts, subject, note);
  return statement ? { ...note, statement } : note;
}

/** A search sets no group and no known error, of which the service speaks as if rows had been sent. */
export function searchNotes(subject, notes) {
  const own = { new_group: newGroup(subject), known_error_missing: NO_KNOWN_ERROR };
  return notes.map((note) => (own[note.code] ? { statement: own[note.code] } : note));
}
