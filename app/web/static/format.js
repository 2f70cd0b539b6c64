// Values as people read them. A `form` is the service's account of how a column is written: its
// marks, its unit, and whether it holds percentages, times or dates.

const MOST_DIGITS = 12;
/** Outside these powers of ten, a figure is written with an exponent. */
const [LEAST_POWER, MOST_POWER] = [-5, 8];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const NONE = "–";

const powerOf = (value) => Number(value.toExponential().split("e")[1]);
const twoDigits = (value) => String(value).padStart(2, "0");

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Never rounds a doubt away to 0% or 100%. */
export function percent(share) {
  if (!Number.isFinite(share)) return NONE;
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

/** A model's probability, which cannot show that anything is certain. */
export const chance = (share) => percent(share === null ? null : Math.min(Math.max(share, 0.001), 0.999));

export function duration(seconds) {
  return seconds < 100 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${Math.round(seconds / 60)} min`;
}

/** A size that is not negative, down to the digit at the power of ten `last`: "1230", "1.23e11". */
function digits(size, last) {
  const rounded = size < 10 ** last ? Math.round(size / 10 ** last) * Number(`1e${last}`) : size;
  if (!rounded) return last < 0 && last >= LEAST_POWER ? (0).toFixed(-last) : "0";
  const text = rounded.toExponential(Math.min(Math.max(powerOf(rounded) - last, 0), MOST_DIGITS - 1));
  const [mantissa, power] = text.split("e");
  if (Math.max(power, last + 1) < LEAST_POWER || power > MOST_POWER) return `${mantissa}e${Number(power)}`;
  const kept = Math.max(last, powerOf(rounded) - MOST_DIGITS + 1);
  return Number(text).toFixed(Math.max(-kept, 0));
}

const trimmed = (text) => text.replace(/(\.\d*?)0*(e|$)/, "$1$2").replace(/\.(e|$)/, "$1");

/** Digits with a form's marks and unit. */
function marked(text, { decimal = ".", thousands = "", prefix = "", suffix = "" }) {
  const [whole, rest] = text.split(".");
  const grouped = whole.includes("e") ? whole : whole.replace(/\B(?=(\d{3})+$)/g, thousands);
  return `${prefix}${grouped}${rest ? decimal + rest : ""}${suffix}`;
}

function clock(hours, withSeconds) {
  const seconds = withSeconds ? Math.round(3600 * hours) : 60 * Math.round(60 * hours);
  const parts = [Math.floor(seconds / 3600), twoDigits(Math.floor(seconds / 60) % 60)];
  return [...parts, ...(withSeconds ? [twoDigits(seconds % 60)] : [])].join(":");
}

/** To the second, ten seconds or the minute, as `error` justifies. Seconds stay if the table has them. */
function roundTime(hours, error, { seconds }) {
  const step = error < 1 / 60 ? 1 : seconds && error < 1 / 6 ? 10 : 60;
  return clock((Math.round((3600 * hours) / step) * step) / 3600, seconds || step < 60);
}

/** An ISO 8601 date in a pattern such as DD.MM.YYYY, or as it is if the pattern would lose a part. */
function dated(iso, pattern) {
  const found = iso.match(/^(\d{4})-(\d\d)-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d))?)?$/);
  if (!found) return iso;
  const [, YYYY, MM, DD, HH = "00", mm = "00", ss = "00"] = found;
  const lost = (code, value, rest) => value !== rest && !pattern.includes(code);
  if (lost("DD", DD, "01") || lost("HH", HH + mm, "0000") || lost("ss", ss, "00")) return iso.replace("T", " ");
  const parts = { YYYY, YY: YYYY.slice(2), MMM: MONTHS[MM - 1], MM, DD, HH, mm, ss };
  return pattern.replace(/YYYY|YY|MMM|MM|DD|HH|mm|ss/g, (code) => parts[code]);
}

/**
 * A value as its table has it, in text that the service reads back. A number keeps all its digits,
 * or those that `resolution` calls for.
 */
export function cell(value, form, resolution = 0) {
  form ??= {};
  if (value === null || value === undefined) return "";
  if (typeof value !== "number") return form.date_pattern ? dated(String(value), form.date_pattern) : String(value);
  const [sign, size] = [value < 0 ? "-" : "", Math.abs(value)];
  if (form.time) return sign + clock(size, form.seconds || (!resolution && Math.round(3600 * size) % 60 > 0));
  const scale = form.percent ? 100 : 1;
  const last = resolution ? powerOf(scale * resolution) : powerOf(scale * size) - MOST_DIGITS + 1;
  const text = trimmed(digits(scale * size, last));
  const cents = (form.prefix || form.suffix) && !form.percent && form.decimals === 2 && /^\d+(\.\d)?$/.test(text);
  return (text === "0" ? "" : sign) + marked(cents ? Number(text).toFixed(2) : text, form);
}

/**
 * An estimate, to the second digit of its error bar `spread`; without one, to three digits.
 * It has no space at which a line could break.
 */
export function figure(value, spread, form) {
  if (!Number.isFinite(value)) return NONE;
  form ??= { thousands: "," };
  const scale = form.percent ? 100 : 1;
  const size = scale * Math.abs(value);
  const error = spread > 0 && Number.isFinite(spread) ? scale * spread : size / 10;
  const plain = form.time ? roundTime(size, error, form) : error ? digits(size, powerOf(error) - 1) : "0";
  // Long figures are grouped even where the table's are not, by a mark that no one takes for a decimal.
  const thousands = form.thousands || (/^\d{5}/.test(plain) ? "\u202f" : "");
  const text = form.time ? plain : marked(plain, { ...form, thousands });
  const sign = value < 0 && /[1-9]/.test(plain) ? "-" : "";
  return (sign + text).replaceAll("-", "−").replaceAll(" ", "\u00a0");
}

/** A difference between percentages is in points: "± 2%" would be read as a share of the value. */
export const POINTS = { percent: true, suffix: " points" };
const differenceForm = (form) => (form?.suffix?.includes("%") ? { ...form, suffix: POINTS.suffix } : form);

/** An error bar, to two digits. */
export const plusMinus = (spread, form) => `±\u00a0${figure(spread, spread, differenceForm(form))}`;

/** A difference, with its sign. */
export function change(value, spread, form) {
  const [text, none] = [value, 0].map((each) => figure(each, spread, differenceForm(form)));
  return value > 0 && text !== none ? `+${text}` : text;
}
