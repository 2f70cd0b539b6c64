// A control for every option of reading a file.

import { box, el, field, fill, form, more, reveal, select } from "../dom.js";
import { DELIMITERS } from "../remedies.js";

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
  const marks = [["#", "#"], ["%", "%"], ["//", "//"], [";", ";"], ["!", "!"], [NONE, "Nothing"]];
  const ofText = {
    delimiter: ["Between cells", choice(Object.entries(DELIMITERS))],
    encoding: ["Text encoding", choice(ENCODINGS), "Change it if letters look garbled"],
  };
  return {
    ...(sheets.length ? { sheet: ["Sheet", choice(sheets)] } : ofText),
    decimal: ["Decimal mark", choice([[".", "Point: 1.5"], [",", "Comma: 1,5"]])],
    header: ["First row", choice([["true", "Names the columns"], ["false", "Holds values"]])],
    skip: ["Lines above the header", lines(), "A title or notes"],
    skip_below: ["Lines under the header", lines(), "A line of units"],
    comment: ["Comments start with", choice(marks)],
    date_format: ["Dates", el("input", { placeholder: GUESS[1] }), "Such as DD/MM/YYYY"],
    missing: ["Stands for no value", el("textarea", { rows: 2 }), `One code on each line, such as -999. ${NONE} keeps NA as a value`],
  };
}

/** A list gains a choice that it lacks, since a remedy may name any value. */
function show(control, value) {
  const text = [value].flat().map((each) => (each === "" ? NONE : String(each))).join("\n");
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
 * The form, filled in with `values`, and the `offers` that work its controls. `read` is given the
 * options as a query. `sheets` are those of a workbook.
 */
export function readingOptions({ values = {}, sheets = [], read, action = "Read again" }) {
  const controls = controlsFor(sheets);
  const fields = Object.entries(controls).map(([name, [label, control, hint]]) => {
    if (name in values) show(control, values[name]);
    return field(label, control, hint);
  });
  function submit() {
    const entries = Object.entries(controls).map(([name, [, control]]) => [name, valuesOf(control)]);
    return read(Object.fromEntries(entries.filter(([, given]) => given.length)));
  }
  const press = el("button", {}, action);
  const node = more("Read the file another way", form(submit, box("fields", fields), press));
  node.open = Object.keys(values).length > 0;

  function reading({ field: name, value, change }) {
    const control = controls[name]?.[1];
    if (!control) return null;
    if (value === undefined) return () => reveal(control);
    return () => {
      if (value === null) control.value = "";
      else if (change === "add") show(control, [...new Set([...valuesOf(control), ...value])]);
      else if (change === "remove") show(control, valuesOf(control).filter((each) => !value.includes(each)));
      else show(control, value);
      return submit();
    };
  }
  return { node, offers: { reading }, rename: (text) => fill(press, text) };
}
