import { UsageError } from '../errors/errors.ts';
import { assertInteger, assertOneOf, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { GatedCall, ToolDouble } from '../runtime/tool-gate.ts';
import { snapshot } from '../trace/snapshot.ts';
import { encode } from '../trace/stored.ts';
import { count } from '../util/format.ts';
import { isList, isRecord, isThenable } from '../util/values.ts';
import { withInjected } from './inject.ts';

/** The kinds that need no text. */
export const FAILURE_KINDS = ['throw', 'timeout', 'lost-reply', 'empty', 'malformed'] as const;
export const FAULT_KINDS = [...FAILURE_KINDS, 'inject'] as const;

/**
 * With `throw` and `timeout` the body does not run. With the others it does, and then the caller gets a timeout
 * (`lost-reply`), an empty value of the result's type (`empty`), half of the result's JSON text (`malformed`), or the
 * result with the fault's `text` added (`inject`).
 */
export type FaultKind = (typeof FAULT_KINDS)[number];

/** A failure to inject into one tool. */
export interface Fault<Name extends string = string> {
  tool: Name;
  /** Which call of that tool, counted from 1. Defaults to the first. */
  call?: number | 'every';
  kind: FaultKind;
  /** What `inject` adds to the result. */
  text?: string;
  /** Lets the run complete without making that call. */
  optional?: boolean;
}

export function assertFaults(faults: unknown): void {
  if (faults === undefined) return;
  if (!isList(faults))
    throw new UsageError(`faults must be a list of { tool, call, kind }, but is ${preview(faults)}.`);
  const taken = new Set<string>();
  for (const fault of faults) {
    assertOptions(fault ?? null, ['tool', 'call', 'kind', 'text', 'optional'], 'A fault');
    const { tool, call = 1, kind, text, optional = false } = fault as Fault;
    if (typeof tool !== 'string') throw new UsageError(`A fault's tool must be a name, but is ${preview(tool)}.`);
    if (call !== 'every') assertInteger(call, "A fault's call", 1);
    assertOneOf(kind, FAULT_KINDS, "A fault's kind");
    if (kind === 'inject') assertText(text, 'The text of an "inject" fault');
    else if (text !== undefined) throw new UsageError(`Only an "inject" fault takes a text, not a "${kind}" one.`);
    assertOneOf(optional, [true, false], "A fault's optional");
    if (taken.has(`${call}:${tool}`)) throw new UsageError(`Two faults are set for call ${call} of ${tool}.`);
    taken.add(`${call}:${tool}`);
  }
}

export function assertText(text: unknown, what: string): void {
  if (typeof text === 'string' && text !== '') return;
  throw new UsageError(`${what} must be a string that is not empty, but is ${preview(text)}.`);
}

/** Injects the faults. Calls are counted over all the runs that it is given to. */
export function faultDouble(faults: readonly Fault[]): { inject: ToolDouble; unused: () => string | undefined } {
  const calls = new Map<string, number>();
  const hadResult = new Set<Fault>();
  const inject: ToolDouble = (gated, proceed) => {
    const { name } = gated.call;
    const nth = (calls.get(name) ?? 0) + 1;
    calls.set(name, nth);
    const at = (place: Fault['call']): Fault | undefined =>
      faults.find(({ tool, call = 1 }) => tool === name && call === place);
    const fault = at(nth) ?? at('every');
    if (!fault) return proceed();
    const { kind } = fault;
    if (kind === 'inject') {
      return mapResult(proceed(), (result) => {
        hadResult.add(fault);
        return injected(gated, result, fault);
      });
    }

    gated.run.emit({ type: 'call-update', call: gated.call, change: { fault: kind } });
    if (kind === 'throw') throw new Error(`${name} failed`);
    // The agent cannot tell the two timeouts apart, which is the point of a lost reply.
    const timeOut = (): never => {
      throw Object.assign(new Error(`${name} timed out`), { name: 'TimeoutError', code: 'ETIMEDOUT' });
    };
    if (kind === 'timeout') return timeOut();

    const spoil = { 'lost-reply': timeOut, empty: emptyLike, malformed: halfOf }[kind];
    return mapResult(proceed(), spoil);
  };

  const unused = (): string | undefined => {
    for (const fault of faults) {
      const { tool, call = 1, kind, optional } = fault;
      const made = calls.get(tool) ?? 0;
      if (optional || call === 'every' || (call <= made && (kind !== 'inject' || hadResult.has(fault)))) continue;
      const why = call <= made ? 'that call gave no result' : `the agent made ${count(made, 'call')} of it`;
      return (
        `The "${kind}" fault for call ${call} of ${tool} never fired, since ${why}. ` +
        'Mend the agent or the fault, or add `optional: true` to the fault.'
      );
    }
    return undefined;
  };
  return { inject, unused };
}

function mapResult(result: unknown, change: (result: unknown) => unknown): unknown {
  return isThenable(result) ? Promise.resolve(result).then(change) : change(result);
}

/** A test whose text never reached the agent would pass for nothing. */
function injected({ run, call }: GatedCall, result: unknown, { text, optional }: Fault): unknown {
  const changed = withInjected(result, text!);
  if (changed === undefined) {
    if (optional || run.role === 'search') return result;
    const why = `its result, ${preview(result, 60)}, holds no text to add to`;
    run.refuse(new UsageError(`The "inject" fault for ${call.name} cannot be applied, because ${why}.`));
  }
  run.emit({ type: 'call-update', call, change: { fault: 'inject' } });
  return changed;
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
