// Common curves to start an equation from, and the names in an equation.

/** `x` stands for the column. */
export const CURVES = [
  { name: "Straight line", formula: "a + b*x", means: "a is the value at 0, and b the slope." },
  { name: "Parabola", formula: "a + b*x + c*x^2" },
  {
    name: "Exponential decay",
    formula: "A*exp(-k*x)",
    means: "A is the start, and k the rate. The half-life is 0.693/k.",
  },
  {
    name: "Exponential decay to a level",
    formula: "level + A*exp(-k*x)",
    means: "It starts A above the level, and falls at the rate k.",
  },
  {
    name: "Exponential growth",
    formula: "A*exp(k*x)",
    means: "A is the start, and k the rate. It doubles in 0.693/k.",
  },
  { name: "Rise to a plateau", formula: "top*(1 - exp(-k*x))", means: "It rises from 0 to the top, at the rate k." },
  { name: "Michaelis-Menten", formula: "Vmax*x/(Km + x)", means: "It levels off at Vmax, and is halfway there at Km." },
  {
    name: "Logistic",
    formula: "top/(1 + exp(-k*(x - mid)))",
    means: "An S from 0 to the top, halfway at mid. k is its steepness.",
  },
  {
    name: "Dose-response (Hill)",
    formula: "bottom + (top - bottom)*x^n/(EC50^n + x^n)",
    means: "Halfway at EC50. n is its steepness.",
  },
  { name: "Power law", formula: "a*x^b", means: "a is the value at 1, and b the exponent." },
  { name: "Logarithm", formula: "a + b*log(x)", means: "log is the natural logarithm." },
  {
    name: "Gaussian peak",
    formula: "base + height*exp(-(x - centre)^2/(2*width^2))",
    means: "The width is a standard deviation.",
  },
  { name: "Arrhenius, in kelvin", formula: "A*exp(-Ea/(8.314462*x))", means: "Ea is the activation energy, in J/mol." },
  {
    name: "Arrhenius, in °C",
    formula: "A*exp(-Ea/(8.314462*(x + 273.15)))",
    means: "Ea is the activation energy, in J/mol.",
  },
  { name: "Sine wave", formula: "level + A*sin(2*pi*x/period + phase)" },
];

const PLAIN = /^[\p{L}_][\p{L}\p{Nd}_.]*$/u;
const NAMES = /`((?:[^`]|``)*)`|[\p{L}_][\p{L}\p{Nd}_.]*/gu;

export const namesIn = (formula) =>
  new Set([...formula.matchAll(NAMES)].map(([bare, inner]) => inner?.replaceAll("``", "`") ?? bare));

/** A column's name as a formula must spell it. */
export const spelled = (name) =>
  PLAIN.test(name) && !/^(and|or|not)$/i.test(name) ? name : `\`${name.replaceAll("`", "``")}\``;

/** A curve along one column. A parameter named like a column would be read as it, so it gains a `_`. */
export function along({ formula }, column, allColumns) {
  const taken = new Set(allColumns.map((name) => name.trim().toLowerCase()));
  const free = (name) => (taken.has(name.toLowerCase()) ? free(`${name}_`) : name);
  return formula.replace(/[A-Za-z]\w*(?![\w(])/g, (name) => {
    if (name === "x") return spelled(column);
    return name === "pi" ? "π" : free(name);
  });
}
