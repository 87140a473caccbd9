import { failureLines } from '../check/statistics/causes.ts';
import { awaitTrial, hasPassed, type Trial } from '../check/statistics/trial.ts';
import { isCannotTell, toTraceError } from '../errors/errors.ts';
import { assertFunction } from '../errors/options.ts';
import { noteVerdict, testHooks } from '../harness/hooks.ts';
import { HARNESS_OPTIONS, type HarnessOptions, withOverrides } from '../harness/options.ts';
import { type Runnable, type TrialOptions, type TrialProgress, TrialSeries } from '../harness/trials/series.ts';
import { excerpt } from '../redact/preview.ts';
import { isBroken, type Trace } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { dollars, duration, whole } from '../util/format.ts';
import type { Case, NamedCase } from './cases.ts';
import { copyOf } from './copy.ts';
import { scoreAlike, type Scorers, type Scoring, scoreRun } from './scorers.ts';

/** One run of one case, checked and scored. */
export type Sample = Trial & { readonly label: string; readonly scoring: Scoring };

interface Plan {
  agents: Readonly<Record<string, Runnable>>;
  check: ((run: Trace, given: Case) => unknown) | undefined;
  scorers: Scorers;
  /** The most runs that there can be. */
  total: number;
  /** Whether a sequential test draws the cases, and may stop before it has run them all. */
  isDrawn?: true;
}

const PROGRESS_MS = 10_000;
const REASON_WIDTH = 200;

/** Runs cases on variants within one budget, and tells the reporter of each run. */
export class Sampler {
  readonly series: TrialSeries;
  private readonly plan: Plan;
  private readonly overrides: HarnessOptions;
  private readonly settings = new Map<string, HarnessOptions>();
  private readonly tellReporter;

  constructor(plan: Plan, options: TrialOptions, ended?: AbortSignal) {
    if (plan.check !== undefined) assertFunction(plan.check, 'check');
    this.plan = plan;
    this.series = new TrialSeries(
      plan.total,
      { ...options, onProgress: options.onProgress ?? printProgress(plan) },
      ended,
    );
    this.overrides = Object.fromEntries(Object.entries(options).filter(([name]) => HARNESS_OPTIONS.includes(name)));
    for (const [variant, agent] of Object.entries(plan.agents)) {
      this.settings.set(variant, withOverrides(agent.options ?? {}, this.overrides, 'evaluate'));
    }
    this.tellReporter = testHooks().observer?.onEvaluation(Object.keys(plan.agents));
  }

  /** `place` is that of the trial among those of this case and variant, from 0. */
  async take(variant: string, given: NamedCase, place: number): Promise<Sample> {
    const { agents, check, scorers } = this.plan;
    const { id, value } = given;
    const settings = this.settings.get(variant)!;
    const overrides: HarnessOptions = { metadata: { ...this.overrides.metadata, case: id, variant } };

    const subject = { agent: agents[variant]!, input: copyOf(value.input), overrides, recordingKeys: [variant, id] };
    const label = `case ${JSON.stringify(id)}${place > 0 ? ` trial ${place + 1}` : ''}`;
    const trace = await this.series.run(subject, place).catch((error: unknown) => {
      // A spent budget is no fault of this case, but a recording or a script that gave out is.
      if (isCannotTell(error)) throw error;
      const { name, message } = toTraceError(error);
      const where = this.settings.size > 1 ? `${label} of ${variant}` : label;
      throw Object.assign(new Error(`In ${where}: ${message}`), { name });
    });
    const trial = await awaitTrial(trace, (run) => (check ? check(run, copyOf(value)) : true));
    const scoring = unscored(trial, scorers) ?? (await scoreRun(scorers, { trace, given, variant, settings }));

    const sample = { ...trial, label, scoring };
    this.report(sample, id, variant);
    return sample;
  }

  private report(sample: Sample, id: string, variant: string): void {
    if (!this.tellReporter) return;
    const { trace, scoring } = sample;
    const reason = reasonOf(sample);
    if (sample.result !== 'undecided') noteVerdict(trace, hasPassed(sample));
    this.tellReporter(trace, {
      id,
      variant,
      scores: scoring.scores,
      ...(reason !== null && { reason }),
      ...(scoring.hasLiveJudge && { hasLiveJudge: true }),
      ...(this.plan.isDrawn && { isDrawn: true }),
    });
  }
}

/** An agent that fails scores 0, or failing would raise its mean. One that an outage stopped has no score. */
function unscored(trial: Trial, scorers: Scorers): Scoring | undefined {
  if (trial.result === 'run failed' || trial.result === 'broke a rule') return scoreAlike(scorers, 0);
  return trial.result === 'undecided' && trial.isOfRun ? scoreAlike(scorers, { doubt: trial.reason }) : undefined;
}

/** One line on why a run failed, or could not be decided. */
export function reasonOf(trial: Trial): string | null {
  if (trial.result === 'passed') return null;
  const broken = trial.trace.rules.find(isBroken);
  if (broken) return excerpt(`It broke the rule: ${broken.rule}`, REASON_WIDTH);
  // A matcher's first line gives the count, and the next ones the calls.
  const lines = trial.result === 'undecided' ? [`Cannot tell: ${trial.reason}`] : failureLines(trial)!.slice(0, 3);
  return excerpt(lines.join(' ').replace(/\s+/g, ' '), REASON_WIDTH);
}

function printProgress({ isDrawn }: Plan): (progress: TrialProgress) => void {
  const startedAt = now();
  let printedAt = startedAt;
  return ({ done, total, costUsd }) => {
    if (now() - printedAt < PROGRESS_MS) return;
    printedAt = now();
    const runs = `${whole(done)} of ${isDrawn ? 'at most ' : ''}${whole(total)} runs`;
    const spent = costUsd === null ? '' : `, ${dollars(costUsd)}`;
    // A runner holds back, or decorates, what goes through `console`.
    process.stderr.write(`tracespec: ${runs} in ${duration(printedAt - startedAt)}${spent}\n`);
  };
}
