import { sumOfKnown } from '../collector/metrics.ts';
import { roundCost } from '../collector/usage.ts';
import type { ModelCall, Trace, Usage } from '../trace/trace.ts';
import { count, dollars, duration } from '../util/format.ts';
import { type Breakdown, bySpender, callsByTool, largest, timeByCall } from './breakdown.ts';
import { nameCall } from './closest.ts';
import { findMatches } from './doubt.ts';
import type { Pattern } from './pattern.ts';
import { findGap } from './verdict.ts';

/** A figure of one run. Where `doubt` is set, the true figure is `amount` or more. */
export interface Reading {
  amount: number;
  doubt?: string | undefined;
}

/** Something that a budget can limit. */
export interface Measure {
  /** "the cost". */
  name: string;
  show(amount: number): string;
  read(trace: Trace): Reading;
  breakdown(trace: Trace): Breakdown;
  /** Whether a run has nothing to measure, and so is left out of a list in which others have. */
  omits?(trace: Trace): boolean;
}

export const TOKEN_CHOICES = ['total', 'input', 'output', 'cacheRead', 'cacheWrite', 'reasoning'] as const;
export type TokenKind = (typeof TOKEN_CHOICES)[number];

const NO_USAGE =
  'has no token usage. In a script, give each step `usage`; for a Chat Completions stream, set ' +
  '`stream_options: { include_usage: true }`; in an event, pass `usage`.';

function whyNoCalls(trace: Trace): string | undefined {
  const gap = findGap(trace, 'usage');
  return gap || trace.modelCalls.length > 0 ? gap : (findGap(trace, 'calls') ?? 'no model call was captured.');
}

/** Some files state totals that are known to fall short. */
function whyTooLow(trace: Trace): string | undefined {
  return trace.source === 'imported' ? findGap(trace, 'usage') : undefined;
}

function whyUnpriced({ model, usage, note, step, minCostUsd }: ModelCall): string {
  if (usage?.inputTokens == null || usage.outputTokens === null) return `step ${step} ${NO_USAGE}`;
  if (model === null) return `step ${step} names no model, so it has no price.`;
  if (minCostUsd !== undefined) {
    const remedy = note?.includes('may be billed')
      ? 'Give `prices` a function that prices the whole call'
      : `Add that to \`prices\`, with the model's \`input\` and \`output\``;
    return `the cost of step ${step}, on "${model}", is known only in part: ${note}. ${remedy}.`;
  }
  const cause = note && !note.startsWith('inconsistent') ? ` (${note})` : '';
  const rates = `prices: { ${JSON.stringify(model)}: { input, output } }`;
  return `the model "${model}" has no price${cause}. Add \`${rates}\`, in dollars per million tokens.`;
}

export const cost: Measure = {
  name: 'the cost',
  show: dollars,
  read(trace) {
    if (trace.metrics.costUsd !== null) return { amount: trace.metrics.costUsd, doubt: whyTooLow(trace) };
    const unpriced = trace.modelCalls.find((call) => call.costUsd === null);
    return {
      amount: roundCost(sumOfKnown(trace.modelCalls.map((call) => call.costUsd ?? call.minCostUsd)) ?? 0),
      doubt: unpriced ? whyUnpriced(unpriced) : whyTotalUnpriced(trace),
    };
  },
  breakdown: (trace) => bySpender(trace, (call) => call.costUsd ?? call.minCostUsd ?? null, dollars, 'costliest'),
};

function whyTotalUnpriced(trace: Trace): string {
  if (trace.metrics.inputTokens === null) return whyNoCalls(trace) ?? `the run ${NO_USAGE}`;
  return 'the usage that the run reported at its end has no price. Report its `model` or `costUsd` too, or add `prices`.';
}

export function tokens(kind: TokenKind): Measure {
  const kinds: (keyof Usage)[] = kind === 'total' ? ['inputTokens', 'outputTokens'] : [`${kind}Tokens`];
  const known = (usage: Usage | null): number | null => sumOfKnown(kinds.map((one) => usage?.[one]));
  const lacks = (usage: Usage | null): boolean => kinds.some((one) => usage?.[one] == null);
  const show = (amount: number): string => count(amount, 'token');
  return {
    name: kind === 'total' ? 'the token count' : `the ${kind} token count`,
    show,
    read(trace) {
      if (!lacks(trace.metrics)) return { amount: known(trace.metrics)!, doubt: whyTooLow(trace) };
      const silent = trace.modelCalls.find(({ usage }) => lacks(usage));
      const why = silent && `step ${silent.step} ${silent.usage ? `does not report all ${kind} tokens.` : NO_USAGE}`;
      return {
        amount: sumOfKnown(trace.modelCalls.map(({ usage }) => known(usage))) ?? 0,
        doubt: why ?? whyNoCalls(trace) ?? `the run ${NO_USAGE}`,
      };
    },
    breakdown: (trace) => bySpender(trace, (call) => known(call.usage), show, 'largest'),
  };
}

export const steps: Measure = {
  name: 'the step count',
  show: (amount) => count(amount, 'step'),
  read: (trace) => ({
    amount: trace.metrics.steps ?? trace.modelCalls.length,
    doubt: trace.metrics.steps === null ? (whyNoCalls(trace) ?? 'the steps were not counted.') : undefined,
  }),
  breakdown: callsByTool,
};

export const runTime: Measure = {
  name: 'the time',
  show: duration,
  read: ({ metrics }) => ({
    amount: metrics.durationMs ?? 0,
    doubt: metrics.durationMs === null ? 'the trace does not say how long the run took.' : undefined,
  }),
  breakdown: timeByCall,
};

/** The slowest call that matches. */
export function toolTime(pattern: Pattern, label: string): Measure {
  const callsIn = (trace: Trace): Trace['toolCalls'] =>
    findMatches(pattern, trace.toolCalls).sure.map((index) => trace.toolCalls[index]!);
  return {
    name: `the slowest call of ${label}`,
    show: duration,
    omits: (trace) =>
      findGap(trace, 'calls') === undefined && findMatches(pattern, trace.toolCalls).possible.length === 0,
    read(trace) {
      const calls = callsIn(trace);
      const untimed = calls.find((call) => call.durationMs === null);
      let doubt = findGap(trace, 'calls') ?? findMatches(pattern, trace.toolCalls).doubt?.reason;
      if (calls.length === 0) doubt ??= `${label} was not called, so there is no time to check.`;
      if (untimed) {
        const why =
          untimed.status === 'unfinished' ? 'never finished.' : 'was not timed. Give the harness its `tools`.';
        doubt = `${nameCall(trace, trace.toolCalls.indexOf(untimed))}, of ${untimed.name}, ${why}`;
      }
      return { amount: largest(calls, (call) => call.durationMs)?.durationMs ?? 0, doubt };
    },
    breakdown(trace) {
      const slowest = largest(callsIn(trace), (call) => call.durationMs);
      const marks = slowest ? [{ call: trace.toolCalls.indexOf(slowest), note: 'slowest' }] : [];
      return { details: [], marks, showTime: true };
    },
  };
}
