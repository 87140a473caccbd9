import { UsageError } from '../errors/errors.ts';
import { assertInteger, assertOneOf, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { ToolDouble } from '../runtime/tool-gate.ts';
import { snapshot } from '../trace/snapshot.ts';
import { encode } from '../trace/stored.ts';
import { count } from '../util/format.ts';
import { isList, isRecord, isThenable } from '../util/values.ts';

export const FAULT_KINDS = ['throw', 'timeout', 'lost-reply', 'empty', 'malformed'] as const;

/**
 * With `throw` and `timeout` the body does not run. With the others it does, and then the caller gets a timeout
 * (`lost-reply`), an empty value of the result's type (`empty`), or half of the result's JSON text (`malformed`).
 */
export type FaultKind = (typeof FAULT_KINDS)[number];

/** A failure to inject into one tool. */
export interface Fault<Name extends string = string> {
  tool: Name;
  /** Which call of that tool, counted from 1. Defaults to the first. */
  call?: number | 'every';
  kind: FaultKind;
  /** Lets the run complete without making that call. */
  optional?: boolean;
}

export function assertFaults(faults: unknown): void {
  if (faults === undefined) return;
  if (!isList(faults))
    throw new UsageError(`faults must be a list of { tool, call, kind }, but is ${preview(faults)}.`);
  const taken = new Set<string>();
  for (const fault of faults) {
    assertOptions(fault ?? null, ['tool', 'call', 'kind', 'optional'], 'A fault');
    const { tool, call = 1, kind, optional = false } = fault as Fault;
    if (typeof tool !== 'string') throw new UsageError(`A fault's tool must be a name, but is ${preview(tool)}.`);
    if (call !== 'every') assertInteger(call, "A fault's call", 1);
    assertOneOf(kind, FAULT_KINDS, "A fault's kind");
    assertOneOf(optional, [true, false], "A fault's optional");
    if (taken.has(`${call}:${tool}`)) throw new UsageError(`Two faults are set for call ${call} of ${tool}.`);
    taken.add(`${call}:${tool}`);
  }
}

/** Injects the faults. Calls are counted over all the runs that it is given to. */
export function faultDouble(faults: readonly Fault[]): { inject: ToolDouble; unused: () => string | undefined } {
  const calls = new Map<string, number>();
  const inject: ToolDouble = (gated, proceed) => {
    const { name } = gated.call;
    const nth = (calls.get(name) ?? 0) + 1;
    calls.set(name, nth);
    const at = (place: Fault['call']): Fault | undefined =>
      faults.find(({ tool, call = 1 }) => tool === name && call === place);
    const kind = (at(nth) ?? at('every'))?.kind;
    if (kind === undefined) return proceed();

    gated.run.emit({ type: 'call-update', call: gated.call, change: { fault: kind } });
    if (kind === 'throw') throw new Error(`${name} failed`);
    // The agent cannot tell the two timeouts apart, which is the point of a lost reply.
    const timeOut = (): never => {
      throw Object.assign(new Error(`${name} timed out`), { name: 'TimeoutError', code: 'ETIMEDOUT' });
    };
    if (kind === 'timeout') return timeOut();

    const spoil = { 'lost-reply': timeOut, empty: emptyLike, malformed: halfOf }[kind];
    const result = proceed();
    return isThenable(result) ? Promise.resolve(result).then(spoil) : spoil(result);
  };

  const unused = (): string | undefined => {
    for (const { tool, call = 1, kind, optional } of faults) {
      const made = calls.get(tool) ?? 0;
      if (optional || call === 'every' || call <= made) continue;
      return (
        `The "${kind}" fault for call ${call} of ${tool} never fired, since the agent made ${count(made, 'call')} of ` +
        'it. Mend the agent or the fault, or add `optional: true` to the fault.'
      );
    }
    return undefined;
  };
  return { inject, unused };
}

function emptyLike(result: unknown): unknown {
  if (typeof result === 'string') return '';
  if (isList(result)) return [];
  return isRecord(result) ? {} : null;
}

function halfOf(result: unknown): string {
  const text = JSON.stringify(isRecord(result) ? encode(snapshot(result)) : { result: encode(snapshot(result)) });
  return text.slice(0, Math.ceil(text.length / 2));
}
