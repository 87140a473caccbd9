// A check that asserts returns nothing, and so does `run.output?.ok` where it means no. Only the assertions tell.
import { AsyncLocalStorage } from 'node:async_hooks';
import { shared } from '../../trace/shared.ts';
import { isThenable } from '../../trace/values.ts';

/** Stands for the `undefined` of a check that made an assertion. */
export const ASSERTED = Symbol('asserted');

type Checks = AsyncLocalStorage<{ hasAsserted: boolean }>;

let storage: Checks | undefined;
const checks = (): Checks => (storage ??= shared('checks', () => new AsyncLocalStorage()));

/** Credits the check that is under way here, if any. Those of concurrent tests get nothing. */
export function noteAssertion(): void {
  const check = checks().getStore();
  if (check) check.hasAsserted = true;
}

/** What `check` returns or resolves with, or `ASSERTED`. */
export function answerOf(check: () => unknown): unknown {
  hearRunners();
  const state = { hasAsserted: false };
  const marked = (answer: unknown): unknown => (answer === undefined && state.hasAsserted ? ASSERTED : answer);
  const answer = checks().run(state, check);
  return isThenable(answer) ? answer.then(marked) : marked(answer);
}

function hearRunners(): void {
  const heard = shared('runner-states', () => new WeakSet());

  // Each `expect` of Vitest's, a test's own included, looks its state up here whenever it is called.
  const states = Reflect.get(globalThis, Symbol.for('matchers-object')) as WeakMap<object, unknown> | undefined;
  if (states) {
    if (heard.has(states)) return;
    heard.add(states);
    const get = states.get.bind(states);
    states.get = (expect) => (noteAssertion(), get(expect));
    return;
  }

  const { state } = (Reflect.get(globalThis, Symbol.for('$$jest-matchers-object')) ?? {}) as {
    state?: { assertionCalls: number };
  };
  if (!state || heard.has(state)) return;
  heard.add(state);
  let calls = state.assertionCalls;
  Object.defineProperty(state, 'assertionCalls', {
    get: () => calls,
    set(count: number) {
      calls = count;
      noteAssertion();
    },
  });
}
