// The remedies that change a question, as controls.

import { reveal } from "../dom.js";
import { refitOffers } from "../fitting/refit.js";

const WORDS = {
  lower: "Search lower",
  upper: "Search higher",
  prior: "Spread unknowns evenly",
  bounds: "Change what can be set",
  confidence: "Change the chance",
};

const nameOf = ({ field }) => field.split(".")[0];

/** A message whose remedies for the question have this page's words. */
export function withWords(message) {
  const worded = (remedy) => (remedy.step === "question" ? { ...remedy, words: WORDS[nameOf(remedy)] } : remedy);
  return { ...message, statement: message.statement ?? message.message, remedies: message.remedies?.map(worded) };
}

/** `controls` maps a field of the request to a function that returns its control. A list is set, and any other shown. */
export function questionOffers(subject, controls) {
  return {
    ...refitOffers(subject.model),
    question(remedy) {
      const control = controls[nameOf(remedy)]?.();
      if (!control) return null;
      if (!control.options || typeof remedy.value !== "string") return () => reveal(control);
      return () => {
        control.value = remedy.value;
        control.dispatchEvent(new Event("input", { bubbles: true }));
        reveal(control);
        control.form.requestSubmit();
      };
    },
  };
}
