// What must stand beside every answer: the doubts about the model, then those about the answer.

/** Warnings of a fit that make every range from it too narrow. */
export const NARROWING = ["possible_groups", "possible_time_order", "point_estimate"];

const VERDICTS = {
  doubtful: "The model is doubtful, and so is this answer. The reasons are at the top of the page.",
  unreliable: "The model is unreliable, and so is this answer. The reasons are at the top of the page.",
};
/** The service adds these to some answers and not to others. The page words them once for all. */
const OF_THE_MODEL = new Set([...NARROWING, "doubtful_model", "unreliable_model", "no_skill"]);

function ofModel({ diagnostics: { verdict }, warnings }) {
  const codes = warnings.map(({ code }) => code);
  if (verdict !== "unreliable" && codes.includes("no_skill")) {
    return "The model predicts single rows no better than one that ignores the features.";
  }
  const narrow = NARROWING.some((code) => codes.includes(code)) && "The range may be too narrow.";
  const doubt = codes.includes("target_leak") ? "A feature may give the answer away." : narrow;
  return VERDICTS[verdict] ?? (doubt && `${doubt} The warning at the top of the page says why.`);
}

/** `others` are further models that the answer rests on. */
export function doubts(subject, notes = [], others = []) {
  const statements = [
    ofModel(subject.model),
    ...others
      .filter(ofModel)
      .map(({ summary }) => `The model of ${summary.target} is in doubt. Its own page says why.`),
  ];
  return [
    ...statements.filter(Boolean).map((statement) => ({ statement })),
    ...notes.filter(({ code }) => !OF_THE_MODEL.has(code)),
  ];
}
