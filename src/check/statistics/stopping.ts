import type { PassCount } from './distributions.ts';

/** `true` to pass, `false` to fail, or nothing to run again. One more pass must never make the verdict worse. */
export type StoppingRule = (passed: number, failed: number) => boolean | undefined;

/** A count at which a rule stops, and the chance of stopping there. */
interface Stop extends PassCount {
  readonly pass: boolean;
  readonly chance: number;
}

/** Every way that the rule can stop for an agent with this true rate. */
function stopsOf(rule: StoppingRule, rate: number): Stop[] {
  const stops: Stop[] = [];
  // The counts that are still open after so many runs are consecutive, from `fewest` passes up.
  let open = [1];
  let fewest = 0;
  for (let runs = 1; open.length > 0; runs++) {
    const next = [];
    const first = fewest;
    for (let place = 0; place <= open.length; place++) {
      const passed = first + place;
      const chance = (place > 0 ? open[place - 1]! * rate : 0) + (place < open.length ? open[place]! * (1 - rate) : 0);
      const pass = rule(passed, runs - passed);
      if (pass !== undefined) stops.push({ passed, runs, pass, chance });
      else if (next.push(chance) === 1) fewest = passed;
    }
    open = next;
  }
  return stops;
}

const sum = (stops: Stop[], amount: (stop: Stop) => number): number =>
  stops.reduce((total, stop) => total + stop.chance * amount(stop), 0);

/** How a sequential test treats an agent with a given true pass rate. */
export interface Behaviour {
  passChance: number;
  meanRuns: number;
}

export function behaviourOf(rule: StoppingRule, rate: number): Behaviour {
  const stops = stopsOf(rule, rate);
  return { passChance: sum(stops, ({ pass }) => Number(pass)), meanRuns: sum(stops, ({ runs }) => runs) };
}

/** How many more runs are sure to be needed, however they turn out. */
export function runsStillNeeded(rule: StoppingRule, { passed, runs }: PassCount): number {
  let more = 0;
  while (rule(passed + more, runs - passed) === undefined && rule(passed, runs - passed + more) === undefined) more++;
  return more;
}

/**
 * The exact 95% interval for the rate once the rule has stopped. The usual one assumes a fixed number of runs;
 * this one ranks the rule's own stops, from the quickest failure to the quickest pass.
 */
export function intervalAfterStopping(rule: StoppingRule, counted: PassCount): [low: number, high: number] {
  const rank = ({ passed, runs }: PassCount): number =>
    rule(passed, runs - passed) ? Number.MAX_SAFE_INTEGER - (runs - passed) : passed;
  const seen = rank(counted);
  const chanceOf = (rate: number, counts: (other: number) => boolean): number =>
    sum(stopsOf(rule, rate), (stop) => Number(counts(rank(stop))));
  return [
    firstRate((rate) => chanceOf(rate, (other) => other >= seen) > 0.025),
    firstRate((rate) => chanceOf(rate, (other) => other <= seen) < 0.025),
  ];
}

function firstRate(holds: (rate: number) => boolean): number {
  if (holds(0)) return 0;
  let [low, high] = [0, 1];
  while (high - low > 1e-6) {
    const middle = (low + high) / 2;
    if (holds(middle)) high = middle;
    else low = middle;
  }
  return high;
}
