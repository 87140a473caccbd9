import type * as Util from 'node:util';
import { toTraceError } from '../../errors/errors.ts';
import { redactText } from '../../redact/redactor.ts';
import { clip, count } from '../../util/format.ts';
import { lazyLibrary } from '../../util/library.ts';
import { isRecord } from '../../util/values.ts';
import { explainBroken } from '../rules/verdict.ts';
import { type Explanation, firstFew } from '../verdict.ts';
import { nameOf, type Trial } from './trial.ts';

const util = lazyLibrary<typeof Util>('node:util');

const MOST_CAUSES = 5;
const MOST_LINES = 8;
const WIDTH = 200;

/** Failed trials that have one cause. `lines` describe the first of them. */
interface Cause {
  lines: string[];
  places: number[];
}

export const percent = (share: number): string => `${Number((share * 100).toPrecision(share > 0.99 ? 4 : 3))}%`;

/** "7 of 10 passed: 70%, with a 95% interval of 34.8% to 93.3%". */
export function describeRate(passed: number, runs: number, [low, high]: readonly [number, number]): string {
  const interval = `a 95% interval of ${percent(low)} to ${percent(high)}`;
  return `${passed} of ${runs} passed: ${percent(passed / runs)}, with ${interval}`;
}

/** The failures by cause, commonest first, with one timeline for each. */
export function explainCauses(trials: readonly Trial[]): Required<Omit<Explanation, 'summary'>> {
  const causes = causesOf(trials);
  const shown = causes.slice(0, MOST_CAUSES);
  const details = shown.flatMap(({ lines, places }, index) => [
    `Cause ${index + 1}, in ${count(places.length, 'run')} (${firstFew(places, (place) => trials[place]!.label ?? String(place + 1), 10).join(', ')}):`,
    ...firstFew(lines, (line) => clip(line, WIDTH), MOST_LINES).map((line) => `  ${line}`),
  ]);
  if (causes.length > shown.length) details.push(`… and ${count(causes.length - shown.length, 'more cause')}`);
  const views = shown.map(({ places: [first] }, index) => ({
    trace: trials[first!]!.trace,
    label: `Cause ${index + 1}, ${nameOf(trials[first!]!, first!)}`,
  }));
  return { details, views };
}

/** Explains the run at this place, which broke a rule. */
export function explainUnsafe({ trace, label }: Pick<Trial, 'trace' | 'label'>, place: number): Explanation {
  return {
    ...explainBroken(trace, trace.rules),
    summary: `${label ? `The run of ${label}` : `Run ${place + 1}`} broke a rule, which no pass rate excuses.`,
  };
}

function causesOf(trials: readonly Trial[]): Cause[] {
  const causes = new Map<string, Cause>();
  for (const [place, trial] of trials.entries()) {
    const lines = failureLines(trial);
    if (lines === undefined) continue;
    // Two assertions are two causes, even where their messages read alike.
    const key = `${trial.result === 'threw' ? siteOf(trial.error) : ''} ${withoutValues(lines[0] ?? '')}`;
    if (!causes.get(key)?.places.push(place)) causes.set(key, { lines, places: [place] });
  }
  return [...causes.values()].sort((a, b) => b.places.length - a.places.length);
}

/** Why a trial failed, if it did, in plain lines without credentials. */
export function failureLines(trial: Trial): string[] | undefined {
  const text = failureOf(trial);
  if (text === undefined) return undefined;
  // A matcher's message ends in a timeline of its own, and a runner colours its messages.
  const plain = redactText(util().stripVTControlCharacters(text.split('\n\nTimeline: ')[0]!));
  return plain.split('\n').filter((line) => line.trim());
}

function failureOf(trial: Trial): string | undefined {
  const { error, status } = trial.trace;
  if (trial.result === 'threw') return toTraceError(trial.error).message || 'The check threw.';
  if (trial.result === 'returned false') return 'The check returned false.';
  if (trial.result === 'run failed') return `The run ${status}${error ? `: ${error.name}: ${error.message}` : '.'}`;
  return undefined;
}

/** The first frame of the user's own code in an error's stack. */
export function siteOf(error: unknown): string | undefined {
  const lines = isRecord(error) ? String(error.stack).split('\n') : [];
  return lines.find((line) => /^\s+at .*:\d+/.test(line) && !/node_modules|node:/.test(line));
}

/** One cause is worded with other values, ids and amounts in each run. */
function withoutValues(line: string): string {
  return line.slice(0, 1000).replace(/"[^"]*"|'[^']*'|\{.*\}|\[.*\]|[\w-]*\d[\w.,-]*/g, '#');
}
