// A control for every option of reading a file.

import { box, check, el, field, form, more, reveal, select } from "../dom.js";
import { DELIMITERS } from "../words.js";

const GUESS = ["", "Work it out"];
const ENCODINGS = [
  ["utf-8", "Unicode (UTF-8)"],
  ["utf-16", "Unicode (UTF-16)"],
  ["cp1252", "Western European"],
  ["cp1250", "Central European"],
  ["cp1251", "Cyrillic"],
  ["cp1253", "Greek"],
  ["cp1254", "Turkish"],
  ["cp1255", "Hebrew"],
  ["cp1256", "Arabic"],
  ["cp1257", "Baltic"],
  ["cp874", "Thai"],
  ["shift_jis", "Japanese (Shift JIS)"],
  ["euc_jp", "Japanese (EUC)"],
  ["gbk", "Simplified Chinese"],
  ["big5", "Traditional Chinese"],
  ["cp949", "Korean"],
  ["mac_roman", "Western European (old Mac)"],
];
/** Stands in a list for the empty text, which the service takes as "none at all". */
const NONE = "(none)";

const choice = (choices) => select([GUESS, ...choices]);
const lines = () => el("input", { type: "number", min: 0, placeholder: GUESS[1] });

/** Each option's label, control and hint. */
function controlsFor(sheets) {
  const marks = [
    ["#", "#"],
    ["%", "%"],
    ["//", "//"],
    [";", ";"],
    ["!", "!"],
    [NONE, "Nothing"],
  ];
  const ofText = {
    delimiter: ["Between cells", choice(Object.entries(DELIMITERS))],
    encoding: ["Text encoding", choice(ENCODINGS), "Change it if letters look garbled"],
  };
  return {
    ...(sheets.length ? { sheet: ["Sheet", choice(sheets)] } : ofText),
    decimal: [
      "Decimal mark",
      choice([
        [".", "Point: 1.5"],
        [",", "Comma: 1,5"],
      ]),
    ],
    header: [
      "First row",
      choice([
        ["true", "Names the columns"],
        ["false", "Holds values"],
      ]),
    ],
    skip: ["Lines above the header", lines(), "A title or notes"],
    skip_below: ["Lines under the header", lines(), "A line of units"],
    comment: ["Comments start with", choice(marks)],
    date_format: ["Dates", el("input", { placeholder: GUESS[1] }), "Such as DD/MM/YYYY"],
    missing: ["Stands for no value", el("textarea", { rows: 2 }), "One code on each line, such as -999"],
  };
}

/** A list gains a choice that it lacks, since a remedy may name any value. */
function show(control, values) {
  const text = values.map((each) => (each === "" ? NONE : String(each))).join("\n");
  if (control.options && ![...control.options].some((option) => option.value === text)) {
    control.append(el("option", { value: text }, text));
  }
  control.value = text;
}

/** As a list, in which `send` keeps an empty text. */
function valuesOf(control) {
  const texts = control.options ? [control.value] : control.value.split("\n").map((line) => line.trim());
  return texts.filter(Boolean).map((text) => (text === NONE ? "" : text));
}

/**
 * The form, filled in with `values`, its button, and the `offers` that work its controls. `read` is
 * given the options as a query. `sheets` are those of a workbook.
 */
export function readingOptions({ values = {}, sheets = [], read, action = "Read again" }) {
  const controls = controlsFor(sheets);
  const fields = Object.values(controls).map(([label, control, hint]) => field(label, control, hint));
  // Among the codes of `missing`, the empty one turns the usual spellings off.
  const keep = el("input", { type: "checkbox" });
  const get = (name) => [...valuesOf(controls[name][1]), ...(name === "missing" && keep.checked ? [""] : [])];
  function set(name, given) {
    if (name === "missing") keep.checked = given.includes("");
    show(controls[name][1], name === "missing" ? given.filter((code) => code !== "") : given);
  }
  for (const name of Object.keys(controls)) set(name, [values[name] ?? []].flat());

  function submit() {
    const entries = Object.keys(controls).map((name) => [name, get(name)]);
    return read(Object.fromEntries(entries.filter(([, given]) => given.length)));
  }
  const press = el("button", {}, action);
  const node = more(
    "Read the file another way",
    form(submit, box("fields", fields, check(keep, "Keep NA, ? and the like as labels")), press),
  );
  node.open = Object.keys(values).length > 0;

  function reading({ field: name, value, change = "set" }) {
    const control = controls[name]?.[1];
    if (!control) return null;
    if (value === undefined) return () => reveal(control);
    return () => {
      const given = [value ?? []].flat().map(String);
      const others = change === "set" ? [] : get(name).filter((each) => !given.includes(each));
      set(name, change === "remove" ? others : [...others, ...given]);
      return submit();
    };
  }
  return { node, offers: { reading }, press };
}
