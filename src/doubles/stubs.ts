import { UsageError } from '../errors/errors.ts';
import { preview, SHOW } from '../redact/preview.ts';
import type { ToolDouble } from '../runtime/tool-gate.ts';
import { count } from '../util/format.ts';
import { isError, isRecord, kindOf } from '../util/values.ts';

/** Successive results of a stub. Made by `outcomes`. */
export interface Outcomes<Result = unknown> {
  readonly '~outcomes': readonly (Result | Error)[];
}

/** By tool name: a result, a function in place of the body, an Error to throw, or `outcomes(...)`. */
export type Stubs = Readonly<Record<string, unknown>>;

/** A stub that gives these results in turn, and throws those that are Errors. One call too many fails the run. */
export function outcomes<const Results extends readonly unknown[]>(...results: Results): Outcomes<Results[number]> {
  if (results.length === 0) throw new UsageError('outcomes needs at least one result.');
  const made = { '~outcomes': results, [SHOW]: () => `outcomes(${preview(results).slice(1, -1)})` };
  return made;
}

export function assertStubs(stubs: unknown): void {
  if (stubs === undefined || (isRecord(stubs) && kindOf(stubs) === 'Object')) return;
  throw new UsageError(`stubs must be { name: value | fn }, but is ${preview(stubs)}.`);
}

/** Answers stubbed tools. The count of outcomes runs on over all the runs that it is given. */
export function stubDouble(stubs: Stubs): ToolDouble {
  const used = new Map<string, number>();
  return ({ run, call, params }, proceed) => {
    const { name } = call;
    if (!Object.hasOwn(stubs, name)) return proceed();

    let answer = stubs[name];
    if (isRecord(answer) && '~outcomes' in answer) {
      const results = answer['~outcomes'] as unknown[];
      const nth = (used.get(name) ?? 0) + 1;
      used.set(name, nth);
      if (nth > results.length) {
        run.refuse(
          new UsageError(`The stub of ${name} has ${count(results.length, 'outcome')}, but this is call ${nth}.`),
        );
      }
      answer = results[nth - 1];
    }
    run.emit({ type: 'call-update', call, change: { stubbed: true } });
    if (typeof answer === 'function') return (answer as (...params: unknown[]) => unknown)(...params);
    if (isError(answer)) throw answer;
    return answer;
  };
}
