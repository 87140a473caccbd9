import { explainUnsafe } from '../check/statistics/causes.ts';
import { pairedTest, pairsStillNeeded } from '../check/statistics/paired.ts';
import { hasPassed } from '../check/statistics/trial.ts';
import type { Verdict } from '../check/verdict.ts';
import { CannotTellError, isCannotTell, UsageError } from '../errors/errors.ts';
import { assertFunction } from '../errors/options.ts';
import type { InputOf, RunOf } from '../harness/harness.ts';
import { assertAgent, assertTrialOptions, type TrialOptions } from '../harness/trials/series.ts';
import { preview } from '../redact/preview.ts';
import type { ToolsByName, ToolSet } from '../runtime/tool-set.ts';
import type { Trace } from '../trace/trace.ts';
import { sha256 } from '../util/digest.ts';
import { type Case, casesOf, type FileCase, type NamedCase } from './cases.ts';
import type { CaseCheck } from './evaluate.ts';
import { type Claim, explainPaired, gainOf, type Pair, undecided } from './explain-paired.ts';
import { reasonOf, type Sample, Sampler } from './sampler.ts';

/** Options of `toBeNoWorseThan` and `toBeBetterThan`. They take those of `agent.trials` too. */
export interface ComparisonOptions<
  Given extends Case = Case,
  Run = Trace,
  Tools = ToolSet,
> extends TrialOptions<Tools> {
  /** A list, or the path of a JSONL, JSON or CSV file. */
  cases: string | readonly Given[];
  check: CaseCheck<Given, Run>;
  /** The difference in pass rate that matters, from 0.01 to 0.5. Defaults to 0.1, which is 10 points. */
  margin?: number | undefined;
}

/** The signature of both matchers, for a candidate of this type. */
export type PairedAssertion<Candidate> = <
  Tools extends ToolsByName<Tools>,
  Given extends Case<InputOf<Candidate>> = FileCase<InputOf<Candidate>>,
>(
  reference: { run(input: never): Promise<Trace> },
  options: ComparisonOptions<Given, RunOf<Candidate>, Tools>,
) => Promise<void>;

/** Runs both agents on one case after another until a sequential test is decided. `ended` is aborted if the test ends. */
export async function checkPaired(
  claim: Claim,
  { candidate, reference }: { candidate: unknown; reference: unknown },
  options: ComparisonOptions | undefined,
  ended: AbortSignal,
): Promise<Verdict> {
  assertAgent(candidate);
  assertAgent(reference, 'the one to compare with');
  assertTrialOptions(options, ['cases', 'check', 'margin'], claim);
  const { cases, check, margin = 0.1, ...trialOptions } = options ?? {};
  const draw = drawing(casesOf(cases));
  assertFunction(check, 'check');
  if (!(typeof margin === 'number' && margin >= 0.01 && margin <= 0.5)) {
    throw new UsageError(`margin must be from 0.01 to 0.5, such as 0.1 for 10 points, but is ${preview(margin)}.`);
  }
  const test = claim === 'toBeNoWorseThan' ? pairedTest(-margin, 0) : pairedTest(0, margin);
  const plan = {
    agents: { reference, candidate },
    check,
    scorers: {},
    total: 2 * test.maxPairs,
    isDrawn: true,
  } as const;
  const sampler = new Sampler(plan, trialOptions, ended);
  const { series } = sampler;

  let unsafe: Sample | undefined;
  // The two runs of a pair go one after the other, so `concurrency` counts pairs and runs alike.
  const start = async (place: number): Promise<Pair> => {
    const { given, round } = draw(place);
    const take = async (variant: keyof typeof plan.agents): Promise<Sample> => {
      const sample = await sampler.take(variant, given, round);
      if (sample.result !== 'undecided') return sample;
      throw new CannotTellError(`in the ${variant}'s run of ${sample.label}, ${sample.reason}`);
    };
    const own = await take('candidate');
    if (own.result === 'broke a rule') {
      unsafe ??= own;
      series.stop(new CannotTellError('another trial broke a rule.'));
    }
    return { id: given.id, candidate: own, reference: await take('reference') };
  };

  const started: Promise<Pair>[] = [];
  const pairs: Pair[] = [];
  const counts = { wins: 0, losses: 0, ties: 0 };
  // Pairs count in the order started. In the order finished, quick failures or quick passes would come first.
  const decide = async (): Promise<void> => {
    for (let needed; (needed = pairsStillNeeded(test, counts, series.concurrency)) > 0;) {
      while (started.length < Math.min(pairs.length + needed, test.maxPairs)) {
        started.push(start(started.length));
        // Its failure is met when its turn comes.
        started.at(-1)!.catch(() => {});
      }
      const pair = await started[pairs.length]!;
      pairs.push(pair);
      counts[(['losses', 'ties', 'wins'] as const)[gainOf(pair) + 1]!]++;
    }
  };
  try {
    // Pairs under way are left to finish: they are paid for, and may be half recorded.
    await series.during(() => decide().finally(() => Promise.allSettled(started)));
  } catch (error) {
    if (!unsafe) throw isCannotTell(error) ? undecided(error, counts) : error;
  }

  const broken = unsafe;
  if (broken) return { pass: false, explain: () => explainUnsafe(broken, 0) };
  // A missing key, or a slip in the check, makes any two agents equal.
  if (!pairs.some((pair) => hasPassed(pair.candidate) || hasPassed(pair.reference))) {
    const first = pairs[0]!.candidate;
    throw new CannotTellError(
      `neither agent passed any run, so mend the agents or the check. In ${first.label}: ${reasonOf(first)}`,
    );
  }
  const pass = test.decide(counts)!;
  return { pass, explain: () => explainPaired({ claim, margin, pass }, pairs, counts) };
}

/**
 * Goes round the cases in shuffled order, so that an early stop has seen a fair sample of a sorted file. The order comes
 * from the ids, so a replay draws the cases that were recorded.
 */
function drawing(cases: readonly NamedCase[]): (place: number) => { given: NamedCase; round: number } {
  let order: NamedCase[] = [];
  return (place) => {
    const round = Math.floor(place / cases.length);
    if (place % cases.length === 0) {
      const keyed = cases.map((given) => ({ given, key: sha256(`${round} ${given.id}`) }));
      order = keyed.sort((a, b) => (a.key < b.key ? -1 : 1)).map(({ given }) => given);
    }
    return { given: order[place % cases.length]!, round };
  };
}
