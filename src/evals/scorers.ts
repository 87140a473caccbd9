import { findGap } from '../check/verdict.ts';
import { sumOfAll } from '../collector/metrics.ts';
import { settingsOf } from '../doubles/recording/options.ts';
import { CannotTellError, isCannotTell, toTraceError, UsageError } from '../errors/errors.ts';
import { assertJudgeOptions, assertRubric, checkWithJudge, type JudgeOptions } from '../harness/judge/judge.ts';
import type { HarnessOptions } from '../harness/options.ts';
import { sideRun } from '../harness/side-run.ts';
import { excerpt, preview } from '../redact/preview.ts';
import type { Run } from '../runtime/run.ts';
import type { Trace } from '../trace/trace.ts';
import { isRecord, kindOf, setOwn } from '../util/values.ts';
import type { Case, NamedCase } from './cases.ts';
import { copyOf } from './copy.ts';

/** What a scorer is given, under the names that `autoevals` uses. */
export interface ScorerArguments<Given extends Case = Case, Run = Trace> {
  readonly input: Given['input'];
  /** `run.text`. Where the run has none, reading it makes the score unknown. */
  readonly output: string;
  readonly expected: 'expected' extends keyof Given ? Given['expected'] : undefined;
  readonly run: Run;
}

type Score = number | null | undefined | { readonly score?: number | null | undefined };

/** Gives a run a score from 0 to 1. A rubric with a judge scores 1 where the judge passes the run, and else 0. */
export type Scorer<Given extends Case = Case, Run = Trace> =
  | ((args: ScorerArguments<Given, Run>, given: Given) => Score | PromiseLike<Score>)
  | (JudgeOptions & { rubric: string });

export type Scorers = Readonly<Record<string, Scorer>>;

/** What the scorers made of one run. */
export interface Scoring {
  readonly scores: Record<string, number | null>;
  /** Why a score is `null`. */
  doubts?: Map<string, string>;
  /** Of the scorers' own model calls. */
  judgeCostUsd: number | null;
  hasLiveJudge: boolean;
}

export function assertScorers(scorers: unknown): asserts scorers is Scorers {
  if (!isRecord(scorers) || kindOf(scorers) !== 'Object') {
    const example = '{ close: Levenshtein }';
    throw new UsageError(`scorers must be an object that names each, as ${example} does, but is ${preview(scorers)}.`);
  }
  for (const [name, scorer] of Object.entries(scorers)) {
    if (typeof scorer === 'function') continue;
    if (!isRecord(scorer)) {
      throw new UsageError(`scorers.${name} must be a function or { rubric, judge }, but is ${preview(scorer)}.`);
    }
    const { rubric, ...options } = scorer;
    assertRubric(rubric);
    assertJudgeOptions(options as unknown as JudgeOptions, `scorers.${name}`);
  }
}

/** The same score from every scorer, for a run that leaves them nothing to score. */
export function scoreAlike(scorers: Scorers, score: 0 | { doubt: string }): Scoring {
  const scoring: Scoring = { scores: {}, judgeCostUsd: 0, hasLiveJudge: false };
  for (const name of Object.keys(scorers)) note(scoring, name, score);
  return scoring;
}

interface Scored {
  trace: Trace;
  given: NamedCase;
  variant: string;
  /** The agent's, whose recording folder, prices and endpoints serve the scorers too. */
  settings: HarnessOptions;
}

/** Each scorer has a run of its own, so that its model calls are recorded, capped and costed apart from the agent's. */
export async function scoreRun(scorers: Scorers, { trace, given, variant, settings }: Scored): Promise<Scoring> {
  const scoring: Scoring = { scores: {}, judgeCostUsd: 0, hasLiveJudge: false };
  const { prices, formats, endpoints, ignore } = settings;
  const { folder, mask } = settings.recording ? settingsOf(settings.recording) : {};
  const inherited = {
    recording: folder === undefined ? undefined : { folder, mask },
    prices,
    formats,
    endpoints,
    ignore,
  };
  const plugin = (run: Run): void => {
    run.on('innerRun', plugin);
    run.on('trace', (own) => {
      const { modelCalls, metrics, source } = own;
      if (modelCalls.length === 0 && findGap(own, 'usage') === undefined) return;
      scoring.judgeCostUsd = sumOfAll([scoring.judgeCostUsd, metrics.costUsd]);
      scoring.hasLiveJudge ||= source === 'live';
    });
  };

  for (const [name, scorer] of Object.entries(scorers)) {
    let answer: unknown;
    const work = async (): Promise<void> => {
      if (typeof scorer === 'function') {
        const own = copyOf(given.value);
        answer = await scorer(argumentsFor(trace, own), own);
      } else {
        const { rubric, ...options } = scorer;
        answer = Number((await checkWithJudge(trace, rubric, { ...inherited, ...options })).pass);
      }
    };
    try {
      const recordingKeys = [variant, given.id, name];
      await sideRun(work, { ...inherited, recordingKeys, trial: trace.metadata.trial as number, plugin });
      note(scoring, name, readScore(answer));
    } catch (error) {
      const doubt = isCannotTell(error) ? error.reason : `the scorer threw: ${toTraceError(error).message}`;
      note(scoring, name, { doubt: excerpt(doubt, 1000) });
    }
  }
  return scoring;
}

/** The case's other fields stay out: `autoevals` would take one named `model` or `messages` for its own option. */
function argumentsFor(run: Trace, { input, expected }: Case): ScorerArguments {
  if (run.text !== null) return { input, output: run.text, expected, run };
  return {
    input,
    get output(): string {
      throw new CannotTellError('the run has no text for `output`. Return text from the agent, or score `run.output`.');
    },
    expected,
    run,
  };
}

function readScore(answer: unknown): number | { doubt: string } {
  const score = isRecord(answer) ? answer.score : answer;
  if (typeof score === 'number' && score >= 0 && score <= 1) return score;
  return { doubt: `the scorer gave ${preview(answer)}, which is no number from 0 to 1.` };
}

function note(scoring: Scoring, name: string, score: number | { doubt: string }): void {
  setOwn(scoring.scores, name, typeof score === 'number' ? score : null);
  if (typeof score !== 'number') (scoring.doubts ??= new Map()).set(name, score.doubt);
}
