// Which call made an assertion. A runner keeps one count for a test, or for all concurrent ones, so the difference
// across a call would miss a test's own `expect`, and would include other tests' assertions while an async call waits.
import { AsyncLocalStorage } from 'node:async_hooks';
import { isReplacement, patch, replaceProperty } from '../util/patches.ts';
import { shared } from '../util/shared.ts';

/** The assertions of one call. Those of a check that it calls in turn are that check's own. */
export interface AssertionCount {
  made: number;
}

interface ExpectState {
  assertionCalls?: number;
}

const VITEST_STATES = Symbol.for('matchers-object');
const JEST_STATE = Symbol.for('$$jest-matchers-object');

interface RunnerGlobals {
  [VITEST_STATES]?: WeakMap<object, ExpectState>;
  [JEST_STATE]?: { state?: ExpectState };
  __vitest_worker__?: { current?: { concurrent?: boolean; result?: { errors?: unknown[] } } };
}

const globals = globalThis as RunnerGlobals;
const counts = (): AsyncLocalStorage<AssertionCount> => shared('assertion-counts', () => new AsyncLocalStorage());

/** Calls `work`, and adds to `count` each assertion that it makes, at once or later. */
export function countingAssertions<Result>(count: AssertionCount, work: () => Result): Result {
  const vitestStates = globals[VITEST_STATES];
  if (vitestStates) watchVitest(vitestStates);
  else watchJest(globals[JEST_STATE]);
  const before = assertionsOnBun();
  try {
    return counts().run(count, work);
  } finally {
    count.made += assertionsOnBun() - before;
  }
}

/** bun:test's count cannot be watched, only read, so a check's assertions are known only until it first waits. */
function assertionsOnBun(): number {
  if (!process.versions.bun) return 0;
  const { expect } = process.getBuiltinModule('bun:test') as { expect: { getState?(): ExpectState } };
  return expect.getState?.().assertionCalls ?? 0;
}

/** Counts an assertion for the check that is running, if one is. */
export function noteAssertion(): void {
  const count = counts().getStore();
  if (count) count.made++;
}

/** Vitest keeps a state for each `expect`, the global one and each test's own, in this map. */
function watchVitest(states: WeakMap<object, ExpectState>): void {
  patch(states, 'get', (proceed) => {
    const state = proceed() as ExpectState | undefined;
    return state && watched(state);
  });
}

function watchJest(holder: { state?: ExpectState } | undefined): void {
  if (holder?.state && !isReplacement(holder.state)) replaceProperty(holder, 'state', watched(holder.state));
}

const views = new WeakMap<ExpectState, ExpectState>();

/** A view of a runner's state that notes each rise of its count. */
function watched(state: ExpectState): ExpectState {
  const known = views.get(state);
  if (known) return known;
  const view = new Proxy(state, {
    defineProperty(_, key, field) {
      if (key === 'assertionCalls' && field.value > (state.assertionCalls ?? 0)) noteAssertion();
      return Reflect.defineProperty(state, key, field);
    },
  });
  // Older releases of Vitest put what they were given back in the map.
  views.set(state, view).set(view, view);
  return view;
}

/** Gives a function that says whether Vitest's current test has failed softly since. */
export function watchSoftFailures(): (hasWaited: boolean) => boolean {
  const test = globals.__vitest_worker__?.current;
  const failures = (): number => test?.result?.errors?.length ?? 0;
  const before = failures();
  // While an async check waits, a concurrent test may fail for reasons of its own.
  return (hasWaited) => failures() > before && !(hasWaited && test?.concurrent);
}
