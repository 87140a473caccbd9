import { type Fault, faultDouble } from '../doubles/faults.ts';
import type { ToolDouble } from '../runtime/tool-gate.ts';
import { isThenable, kindOf } from '../util/values.ts';

/** Gives the faults of a tool that returns a promise without being `async` the shape of a promise. */
export class PromiseTools {
  /** The tools that return a promise although they are no `async` functions. */
  readonly names: Set<string>;
  /** The tools whose shape is known, or nothing where no tool may be run to find it out. */
  private readonly known: Set<string> | undefined;

  constructor(names: readonly string[], mayRunTools: boolean) {
    this.names = new Set(names);
    this.known = mayRunTools ? new Set() : undefined;
  }

  /** A fault that would hide a tool's shape is left out, and `onLeftOut` is called. A stub always stays in place. */
  double(faults: readonly Fault[], onLeftOut: () => void): ToolDouble {
    const { inject } = faultDouble(faults);
    const skipsFirstCall = (name: string): boolean =>
      faults.some(
        ({ tool, call = 1, kind }) =>
          tool === name && (call === 1 || call === 'every') && (kind === 'throw' || kind === 'timeout'),
      );

    return (gated, proceed) => {
      const { isAsync, identity, call } = gated;
      if (isAsync && identity && kindOf(identity) !== 'AsyncFunction') this.names.add(call.name);
      if (isAsync || this.names.has(call.name)) return promised(() => inject(gated, proceed));
      if (!this.known || this.known.has(call.name)) return inject(gated, proceed);

      this.known.add(call.name);
      const observe = (): unknown => {
        const result = proceed();
        if (isThenable(result)) this.names.add(call.name);
        return result;
      };
      if (!skipsFirstCall(call.name)) return inject(gated, observe);
      onLeftOut();
      return observe();
    };
  }
}

function promised(work: () => unknown): unknown {
  try {
    const result = work();
    return isThenable(result) ? result : Promise.resolve(result);
  } catch (error) {
    return Promise.reject(error);
  }
}
