// The page's names for the service's choices, and small helpers for sentences.

export const quoted = (value) =>
  [value]
    .flat()
    .map((each) => `“${each}”`)
    .join(", ");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** "a, b and c", or past `most` of them, "a, b and 5 more". */
export function listing(names, most = Infinity) {
  const shown = names.length > most ? [...names.slice(0, most - 1), `${names.length - most + 1} more`] : names;
  return new Intl.ListFormat("en-GB").format(shown);
}

export const DELIMITERS = { ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space" };
export const OUTCOMES = {
  real: "any number",
  positive: "a number above 0",
  nonnegative: "0 or more",
  count: "a count",
  bounded: "a number in a range",
  ordinal: "ordered classes",
};
export const FAMILIES = {
  auto: "the best blend",
  linear: "straight lines",
  polynomial: "a polynomial",
  gaussian_process: "a Gaussian process",
  network: "a neural network",
  curve: "an equation",
};
export const NOISES = {
  gaussian: "even",
  student_t: "even, with outliers",
  heteroscedastic: "uneven",
  heteroscedastic_student_t: "uneven, with outliers",
};
export const METHODS = {
  laplace: "Laplace",
  hmc: "HMC",
  metropolis: "Metropolis",
  map: "MAP",
  grid: "a grid",
  importance: "importance sampling",
  exact: "enumeration",
};
