// A model in a few words.

export const targetOf = (model) => model.summary?.target ?? model.spec.target ?? "";

export function labelOf(model) {
  return `${model.names[0] ?? targetOf(model)} (${model.id.slice(0, 8)})`;
}
