import type { Fault } from '../../doubles/faults.ts';
import type { Script } from '../../doubles/script.ts';
import type { Stubs } from '../../doubles/stubs.ts';
import type { Limits } from '../../harness/limits.ts';
import { printableLines } from '../../render/text.ts';
import { renderTimeline } from '../../render/timeline.ts';
import { carry } from '../../trace/carry.ts';
import { toTraceError } from '../../trace/errors.ts';
import { count, preview, previewField } from '../../trace/preview.ts';
import { rememberEnvironment } from '../../trace/secrets.ts';
import type { Trace } from '../../trace/trace.ts';
import { isList } from '../../trace/values.ts';
import type { Judged } from './judge.ts';

/** A failing case as plain values. `agent.run(input, { script, faults, stubs })` runs it again. */
export interface Counterexample {
  input: unknown;
  script?: Script;
  faults?: readonly Fault[];
  stubs?: Stubs;
  /** For `finishOrder`. Set only where the failure depends on it. */
  order?: readonly number[];
  /** Set where the failure is that the run went past one. */
  limits?: Limits;
}

export interface Finding {
  judged: Judged;
  counterexample: Counterexample;
  seed: number;
  attempts: number;
  /** The parts that come from the harness, and so need not be pasted. */
  inherited: readonly string[];
  notes: readonly string[];
}

/** A search found a run that fails. */
export class CounterexampleError extends Error {
  override name = 'CounterexampleError';
  /** Of the smallest failing run. */
  declare readonly trace: Trace;
  declare readonly counterexample: Counterexample;
  declare readonly seed: number;
  /** How many it took to find the first failure. */
  declare readonly attempts: number;

  constructor(finding: Finding) {
    const { judged, counterexample, seed, attempts } = finding;
    const { kind, error } = judged.failure!;
    // A cause's stack points into the agent or the check. That of a rule or a limit would only repeat the message.
    super(describe(finding), kind === 'error' || kind === 'check' ? { cause: error } : undefined);
    carry(this, { trace: judged.trace, counterexample, seed, attempts });
  }
}

export function counterexampleOf({ taken, trace, failure }: Judged, limits: Limits): Counterexample {
  const finished = [...trace.toolCalls.entries()].filter(([, call]) => call.finishedTick !== null);
  const order = finished.sort(([, a], [, b]) => a.finishedTick! - b.finishedTick!).map(([index]) => index + 1);
  const script = taken.script.played?.() ?? taken.script.value;
  const [faults, stubs] = [taken.faults.value, taken.stubs.value];
  return {
    input: taken.input.value,
    ...(script && { script }),
    ...(faults && { faults }),
    ...(stubs && { stubs }),
    ...(taken.order.value && { order }),
    ...(failure!.kind === 'limit' && { limits }),
  };
}

function describe({ judged, counterexample, seed, attempts, inherited, notes }: Finding): string {
  rememberEnvironment();
  const { trace, failure } = judged;
  const { name, message } = toTraceError(failure!.error);
  const reason = {
    rule: message,
    limit: `The agent did not stop. ${message}`,
    error: `The agent threw ${name}: ${message}`,
    check: `The check failed. ${message}`,
  }[failure!.kind];

  return [
    `Attempt ${attempts} failed (seed ${seed}). The smallest failing run has ${count(trace.toolCalls.length, 'tool call')}.`,
    printableLines(withoutColour(reason)),
    ...(/^Timeline: /m.test(message) ? [] : [renderTimeline({ trace })]),
    ...notes,
    `To keep it as a test:\n\n${printableLines(asCode(counterexample, inherited))}`,
  ].join('\n\n');
}

/** A runner's own matchers colour their messages. */
// oxlint-disable-next-line no-control-regex
const withoutColour = (text: string): string => text.replace(/\u001b\[[\d;]*m/g, '');

function asCode({ input, order, ...options }: Counterexample, inherited: readonly string[]): string {
  const lines = Object.entries(options).flatMap(([name, value]: [string, unknown]) => {
    if (inherited.includes(name) || (name === 'faults' && (value as Fault[]).length === 0)) return [];
    if (!isList(value) || value.length < 2) return `${name}: ${previewField(name, value, Infinity)},`;
    return [`${name}: [`, ...value.map((item) => `  ${preview(item, Infinity)},`), '],'];
  });
  if (order) lines.push(`...finishOrder(${preview(order, Infinity)}),`);
  const call = `  await agent.run(${preview(input, Infinity)}`;
  return lines.length === 0 ? `${call});` : [`${call}, {`, ...lines.map((line) => `    ${line}`), '  });'].join('\n');
}
