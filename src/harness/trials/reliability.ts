import { describeRate, explainCauses, explainUnsafe, percent } from '../../check/statistics/causes.ts';
import type { PassCount } from '../../check/statistics/distributions.ts';
import {
  type Reliability,
  RELIABILITY_OPTIONS,
  sequentialTest,
  type SequentialTest,
} from '../../check/statistics/sequential.ts';
import { intervalAfterStopping, runsStillNeeded } from '../../check/statistics/stopping.ts';
import { awaitTrial, hasPassed, type Trial } from '../../check/statistics/trial.ts';
import type { Explanation, Verdict } from '../../check/verdict.ts';
import { CannotTellError, isCannotTell } from '../../errors/errors.ts';
import type { ToolSet } from '../../runtime/tool-set.ts';
import { brokeRule, type Trace } from '../../trace/trace.ts';
import { count } from '../../util/format.ts';
import { noteVerdict } from '../hooks.ts';
import { assertTrialOptions, type Runnable, type TrialOptions, TrialSeries } from './series.ts';

/** Options of `toPassReliably`. */
export interface ReliabilityOptions<Tools = ToolSet> extends Reliability, TrialOptions<Tools> {}

interface TrialSetup {
  agent: Runnable;
  input: unknown;
  check: (run: Trace) => unknown;
}

/** Runs trials until a sequential test is decided. `ended` is aborted if the test ends first. */
export async function checkReliability(
  { agent, input, check }: TrialSetup,
  options: ReliabilityOptions = {},
  ended?: AbortSignal,
): Promise<Verdict> {
  assertTrialOptions(options, RELIABILITY_OPTIONS, 'toPassReliably');
  const { rate, unacceptable, falseFail, falsePass, ...trialOptions } = options;
  const test = sequentialTest({ rate, unacceptable, falseFail, falsePass });
  const series = new TrialSeries(test.maxRuns, trialOptions, ended);

  const runs: Promise<Trace>[] = [];
  const trials: Trial[] = [];
  let unsafe: { trace: Trace; place: number } | undefined;
  const start = async (place: number): Promise<Trace> => {
    const trace = await series.run({ agent, input }, place);
    if (brokeRule(trace)) {
      unsafe ??= { trace, place };
      series.stop(new CannotTellError('another trial broke a rule.'));
    }
    return trace;
  };

  // Results count in the order started. In the order finished, quick failures or quick passes would come first.
  const decide = async (): Promise<void> => {
    for (let needed; (needed = runsStillNeeded(test.decide, countPasses(trials))) > 0 && !unsafe;) {
      while (runs.length < trials.length + Math.min(needed, series.concurrency)) {
        runs.push(start(runs.length));
        // Its failure is met when its turn comes.
        runs.at(-1)!.catch(() => {});
      }
      const trace = await runs[trials.length]!;
      if (unsafe) return;
      const trial = await awaitTrial(trace, check);
      if (trial.result === 'undecided') throw new CannotTellError(`in run ${trials.length + 1}, ${trial.reason}`);
      trials.push(trial);
      noteVerdict(trace, hasPassed(trial));
    }
  };

  try {
    await series.during(decide).finally(() => {
      series.stop(new CannotTellError('the trials ended without a verdict.'));
      return Promise.allSettled(runs);
    });
  } catch (error) {
    if (!unsafe) throw isCannotTell(error) ? undecided(error, test, countPasses(trials)) : error;
  }

  if (unsafe) {
    const { trace, place } = unsafe;
    noteVerdict(trace, false);
    return { pass: false, explain: () => explainUnsafe({ trace }, place) };
  }
  const { passed, runs: total } = countPasses(trials);
  const pass = test.decide(passed, total - passed)!;
  return { pass, explain: () => explain(test, trials, pass) };
}

const countPasses = (trials: readonly Trial[]): PassCount => ({
  passed: trials.filter(hasPassed).length,
  runs: trials.length,
});

function undecided({ reason }: CannotTellError, test: SequentialTest, counted: PassCount): CannotTellError {
  if (counted.runs === 0) return new CannotTellError(reason);
  const more = count(runsStillNeeded(test.decide, counted), 'more run');
  return new CannotTellError(
    `${reason}\nSo far ${counted.passed} of ${counted.runs} passed; a verdict needs at least ${more}.`,
  );
}

function explain(test: SequentialTest, trials: readonly Trial[], pass: boolean): Explanation {
  const counted = countPasses(trials);
  const seen = describeRate(counted.passed, counted.runs, intervalAfterStopping(test.decide, counted));
  const [rate, unacceptable] = [percent(test.rate), percent(test.unacceptable)];
  if (pass) {
    return {
      summary: `Expected the agent not to pass ${rate} of the time, but ${seen}.`,
      details: [
        `An agent that passes ${unacceptable} of the time passes this test at most ${percent(test.falsePass)} of the time.`,
      ],
    };
  }
  const { details, views } = explainCauses(trials);
  return {
    summary: `Expected the agent to pass ${rate} of the time, but ${seen}.`,
    details: [
      `An agent that passes ${rate} of the time fails this test at most ${percent(test.falseFail)} of the time.`,
      '',
      ...details,
    ],
    views,
  };
}
