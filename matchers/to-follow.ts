import { asTraces } from '../src/check/receiver.ts';
import { assertSomeRules, evaluateRules } from '../src/check/rules/evaluate.ts';
import { rulesVerdict } from '../src/check/rules/verdict.ts';
import type { Rule } from '../src/check/rules/rule.ts';
import { defineMatcher } from './bridge.ts';

export interface ToFollow<R> {
  /** No rule is broken, in a trace or in any of a list. */
  toFollow(...rules: (Rule | readonly Rule[])[]): R;
}

export const toFollow = defineMatcher(
  'toFollow',
  (received, ...given) => {
    const traces = asTraces(received);
    const rules = given.flat();
    assertSomeRules(rules);
    return rulesVerdict(traces, evaluateRules(traces, rules));
  },
  { maxArguments: Infinity },
);
