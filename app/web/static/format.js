// Numbers as people read them.

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** A value with the digits that its error `spread` justifies. */
export function figure(value, spread = Math.abs(value) / 10) {
  if (value === null || !Number.isFinite(value)) return "–";
  const decimals = spread > 0 ? 1 - Math.floor(Math.log10(spread)) : 0;
  if (decimals > 7 || Math.abs(value) >= 1e12) {
    const digits = Math.floor(Math.log10(Math.abs(value) || spread)) + decimals;
    return value.toExponential(Math.min(15, Math.max(0, digits)));
  }
  const digits = Math.max(0, decimals);
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export const plusMinus = (value, spread) => `±\u00a0${figure(value, spread)}`;

/** Never rounds a doubt away to 0% or 100%. */
export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return share < 1 && share >= 0.995 ? ">99%" : `${Math.round(100 * share)}%`;
}

export function duration(seconds) {
  return seconds < 100 ? `${seconds.toFixed(seconds < 10 ? 1 : 0)} s` : `${Math.round(seconds / 60)} min`;
}

const METHODS = {
  laplace: "Laplace", hmc: "HMC", metropolis: "Metropolis", map: "MAP",
  grid: "a grid", importance: "importance sampling", exact: "enumeration",
};

export const methodOf = (model) => METHODS[model.spec.inference?.method] ?? "averaging";
export const targetOf = (model) => model.summary?.target ?? model.spec.target ?? "";
