// Fields for a column's values. What is typed goes to the service as text, which reads it as it read
// the table's cells. Under each field stands how that was understood, or what is wrong.

import { call } from "../api.js";
import { el, field, fill, select, suggested } from "../dom.js";
import { cell } from "../format.js";
import { levelValue, setting } from "./figures.js";

/** A value that could not be read. Its field says why. */
export class Unreadable extends Error {}

/** A control whose value survives a reload and Back. */
export function kept(subject, key, control) {
  const value = subject.recall(key);
  const offered = !control.options || [...control.options].some((option) => option.value === value);
  if (value !== undefined && offered) control.value = value;
  control.addEventListener("input", () => subject.remember(key, control.value));
  return control;
}

export const choice = (subject, key, choices, value) =>
  kept(subject, key, select(choices, value === undefined ? {} : { value }));

/** The choice of a class to ask about, if the target has classes. */
export const classChoice = (subject, key) =>
  subject.classes && choice(subject, key, subject.classes, subject.classes.at(-1));

/**
 * A field for a value of `column`, or with `many` for one to a line. `model` is the one that reads it.
 * A `limit` must be a plain value, and no bound such as "<5". `remark` says more of a value once it is read.
 * `known` values are offered as it is typed in.
 */
export function entry(subject, key, column, options = {}) {
  const {
    label = column.name,
    start = "",
    placeholder = "",
    hint = "",
    many,
    limit,
    remark,
    known,
    model = subject.model,
  } = options;
  const props = { value: start, placeholder, autocomplete: "off", spellcheck: false, autocapitalize: "off" };
  const control = column.levels
    ? choice(
        subject,
        key,
        [...column.levels.map((level) => [level, setting(level, column)]), ["", `(${placeholder})`]],
        start,
      )
    : kept(subject, key, el(many ? "textarea" : "input", props));
  const [reading, noted] = [el("span", { className: "reading" }), el("span", { className: "remark" })];
  const node = field(label, control, [el("span", {}, hint), reading, noted]);
  if (known) node.append(suggested(control, known));
  const typed = () =>
    column.levels
      ? []
      : control.value
          .split("\n")
          .map((text) => text.trim())
          .filter(Boolean);

  function note(read = "", remarked = "", invalid = false) {
    fill(reading, read);
    fill(noted, remarked);
    control.ariaInvalid = invalid ? "true" : null;
  }
  control.addEventListener("input", () => note());
  return {
    node,
    control,
    column,
    model,
    /** As in a spreadsheet, a bare number in a column of percentages is a percentage. */
    texts: () => typed().map((text) => (column.form?.percent && /\d$/.test(text) ? `${text}%` : text)),
    /** A level that is chosen from a list needs no reading. */
    chosen: () => (column.levels && control.value ? levelValue(control.value, column.form) : null),
    refuse: (why) => note("", why, true),
    /** Says whether the values can be used. */
    accept(values) {
      if (limit && values.some((value) => value === null || (column.kind === "number" && typeof value !== "number"))) {
        note("", `Type a ${column.kind} here.`, true);
        return false;
      }
      const understood = values.map((value) => (value === null ? "unknown" : cell(value, column.form))).join("; ");
      const differs = column.kind !== "category" && understood !== typed().join("; ");
      note(differs && `Read as ${understood}`, values.length === 1 && remark?.(values[0]));
      return true;
    },
  };
}

/** Each entry's texts as cells of as few rows as will hold them, with the row of each. */
function layOut(entries) {
  const rows = [];
  const places = entries.map((each) =>
    each.texts().map((text) => {
      const free = rows.findIndex((row) => !row.has(each.column.name));
      const index = free < 0 ? rows.push(new Map()) - 1 : free;
      rows[index].set(each.column.name, text);
      return index;
    }),
  );
  return { rows: rows.map((row) => Object.fromEntries(row)), places };
}

const pointerTo = (row, name) => `/rows/${row}/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`;

async function readBy(model, entries, signal) {
  const { rows, places } = layOut(entries);
  const asked = rows.length ? call(`models/${model.id}/cells`, { json: { rows }, signal }) : { rows };
  const answer = await Promise.resolve(asked).catch((error) => {
    const faults = entries.map(({ column }, k) =>
      error.errors?.find(({ pointer }) => places[k].some((row) => pointer === pointerTo(row, column.name))),
    );
    if (signal.aborted || !faults.some(Boolean)) throw error;
    faults.forEach(
      (fault, k) =>
        fault &&
        entries[k].refuse(
          error.code === "unreadable_cell" ? unreadable(entries[k], rows, places[k], fault) : fault.statement,
        ),
    );
    throw new Unreadable();
  });
  signal.throwIfAborted();
  const values = entries.map(({ column }, k) => places[k].map((row) => answer.rows[row][column.name] ?? null));
  const accepted = entries.map((each, k) => each.accept(values[k]));
  if (accepted.includes(false)) throw new Unreadable();
  return entries.map((each, k) => [each, values[k]]);
}

function unreadable({ column }, rows, places, fault) {
  const text = rows[places.find((row) => fault.pointer === pointerTo(row, column.name))][column.name];
  const example = cell(column.lower ?? column.typical, column.form);
  return `“${text}” cannot be read as a ${column.form?.time ? "time" : column.kind}.${example && ` Write it like ${example}.`}`;
}

/**
 * Resolves to a function from an entry to its first value, or null. Its `all` gives every value, and its `sent`
 * what a request should hold, which for a date or a label is the text as typed. Throws `Unreadable`.
 */
export async function read(entries, signal) {
  const models = new Set(entries.map(({ model }) => model));
  const each = [...models].map((model) =>
    readBy(
      model,
      entries.filter((one) => one.model === model),
      signal,
    ),
  );
  const values = new Map((await Promise.all(each)).flat());
  const valueOf = (one) => values.get(one)?.[0] ?? one.chosen();
  const sent = (one) =>
    one.column.kind === "number" && typeof valueOf(one) === "number" ? valueOf(one) : (one.texts()[0] ?? one.chosen());
  return Object.assign(valueOf, { all: (one) => values.get(one), sent });
}

/** Mark a field whose value was read but cannot be used, and give up the question. */
export function reject(one, why) {
  one.refuse(why);
  throw new Unreadable();
}
