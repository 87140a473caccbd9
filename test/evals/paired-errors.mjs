// The errors and the runs of the paired test, for its tests and its benchmark.

/** The exact chance of passing, and the mean number of pairs, where each pair is a win or a loss with these chances. */
export function behaviourOf({ decide }, win, loss, onStop = (_counts, _chance) => {}) {
  const WIN = 2 ** 15;
  const ways = [
    [WIN, win],
    [1, loss],
    [0, 1 - win - loss],
  ];
  let [passChance, failChance, meanPairs] = [0, 0, 0];
  for (let pairs = 1, open = new Map([[0, 1]]); open.size > 0; pairs++) {
    const next = new Map();
    for (const [state, chance] of open) {
      // What is dropped here counts as an error of both kinds.
      for (const [step, share] of ways)
        if (chance * share > 1e-9) next.set(state + step, (next.get(state + step) ?? 0) + chance * share);
    }
    for (const [state, chance] of next) {
      const [wins, losses] = [Math.floor(state / WIN), state % WIN];
      const counts = { wins, losses, ties: pairs - wins - losses };
      const verdict = decide(counts);
      if (verdict === undefined) continue;
      next.delete(state);
      onStop(counts, chance);
      meanPairs += pairs * chance;
      if (verdict) passChance += chance;
      else failChance += chance;
    }
    open = next;
  }
  return { passChance, failChance, meanPairs };
}

/** 24 cases: a third always pass, and the rest go down to 30%. The mean is 80%. */
export const MIXED = [1, 1, 0.95, 0.85, 0.7, 0.3].flatMap((rate) => [rate, rate, rate, rate]);

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

/** The same cases for an agent whose mean is lower by `drop`. */
export const worseBy = (rates, drop) => rates.map((rate) => rate * (1 - drop / mean(rates)));

/** The pairs that a fixed sample needs for both errors at 5%, if it is told how often the agents disagree. */
export function fixedPairs(rates, margin) {
  const spread = (other) => {
    const disagreement = mean(rates.map((rate, place) => rate * (1 - other[place]) + other[place] * (1 - rate)));
    return Math.sqrt(disagreement - (mean(rates) - mean(other)) ** 2);
  };
  return Math.ceil(((1.645 * (spread(rates) + spread(worseBy(rates, margin)))) / margin) ** 2);
}
