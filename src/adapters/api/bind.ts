import { currentContext, inContext } from '../../runtime/scope.ts';

/** Ties `fn` to the current run, for a queue or pool that several runs share and that calls it later. */
export function bind<Params extends unknown[], Result, Self>(
  fn: (this: Self, ...params: Params) => Result,
): (this: Self, ...params: Params) => Result {
  const context = currentContext();
  return function (...params) {
    return inContext(context, () => fn.apply(this, params));
  };
}
