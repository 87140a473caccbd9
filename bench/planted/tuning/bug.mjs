import { withDatabase } from './kit.mjs';

/** `withDatabase`, where the witness starts with the bug's own input and goes on with its `followUps`. */
export function bug(fresh, build) {
  const built = withDatabase(fresh, build);
  const { followUps = [], ...witness } = built.witness;
  return { ...built, witness: { inputs: [built.input, ...followUps], ...witness } };
}

export const idsOf = (rows) => rows.map(({ id }) => id);
