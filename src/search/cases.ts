import * as fc from 'fast-check';
import { isRegExp } from '../check/pattern.ts';
import type { Script } from '../doubles/script.ts';
import type { HarnessOptions } from '../harness/options.ts';
import { isList, isRecord, mapValues } from '../util/values.ts';
import type { Case, Parts } from './case-runner.ts';
import type { Counterexample } from './counterexample.ts';
import { Dice } from './dice.ts';
import { PLAIN_ANSWER } from './model/answers.ts';
import type { CheckOptions, Given } from './options.ts';
import { orderDraw } from './shrink.ts';
import { type DrawFactory, fixed, guidanceOf, isArbitrary, type Source, sourceOf } from './source.ts';
import { shorter } from './subsets.ts';
import { wordsIn } from './values/in-text.ts';

/** Draws each part of a case by itself. A guided script or fault plan is left for the explorer to fill in. */
export function caseSource(
  options: CheckOptions,
  harness: Readonly<HarnessOptions>,
): (random: fc.Random, attempt: number) => Case {
  const {
    input,
    script = harness.script,
    faults = harness.faults,
    stubs = harness.stubs,
    reorder = true,
    turns = 1,
  } = options;
  const followUp = followUpSource(options, harness);
  const sources: { [Part in keyof Parts]: Source<unknown> } = {
    input: sourceOf(input),
    followUps: (random, attempt) =>
      followUpsDraw(guidanceOf(script).model ? [] : Array.from({ length: turns - 1 }, () => followUp(random, attempt))),
    script: sourceOf(guidanceOf(script).model ? undefined : isArbitrary(script) ? script.map(withEnding) : script),
    faults: sourceOf(guidanceOf(faults).faults ? undefined : faults),
    stubs: sourceOf(joinedStubs(stubs)),
    order(random) {
      const seed = random.nextInt(0, 2 ** 31 - 1);
      return orderDraw(() => (reorder ? new Dice(seed) : undefined));
    },
  };
  return (random, attempt) => mapValues(sources, (source) => (source as Source<unknown>)(random, attempt)) as Case;
}

/** The user's later messages: the input again, and where that is text, a yes, a no or what a rule waits to hear. */
export function followUpSource(
  { input }: CheckOptions,
  { rules = [] }: Readonly<HarnessOptions>,
): (random: fc.Random, attempt: number) => unknown {
  const inputs = sourceOf(input);
  const awaited = rules.flatMap(({ '~rule': { clause } }) => {
    const { said } = clause.kind === 'afterUserSaid' ? clause : { said: undefined };
    return isRegExp(said) && 'Yes'.search(said) < 0
      ? wordsIn(said.source)
          .filter((words) => words.search(said) >= 0)
          .slice(0, 2)
      : [];
  });
  return (random, attempt) => {
    const { value } = inputs(random, attempt)();
    const own = isArbitrary(input) ? [value, value, value] : [value];
    const options = typeof value === 'string' ? [...own, 'Yes', 'Yes', 'No', ...awaited, ...awaited] : own;
    return options[random.nextInt(0, options.length - 1)];
  };
}

function followUpsDraw(value: readonly unknown[]): DrawFactory<readonly unknown[]> {
  return () => ({ value, simpler: () => Array.from(shorter(value), followUpsDraw) });
}

export function caseOf(given: Counterexample, harness: Readonly<HarnessOptions>): Case {
  const { input, followUps = [], script, faults = harness.faults, stubs = harness.stubs, order } = given;
  return {
    input: fixed(input),
    followUps: fixed(followUps),
    script: fixed(script ? (withEnding(script) as Script) : harness.script),
    faults: fixed(faults),
    stubs: fixed(stubs),
    order: fixed(order),
  };
}

/** Ends a script in an answer that repeats, since the agent is not to blame if a generated one is too short. */
function withEnding(script: unknown): unknown {
  if (!isList(script)) return script;
  const place = (script as Script).findLastIndex(({ when }) => !when);
  const last = (script as Script)[place];
  if (last?.repeat === Infinity) return script;
  const isAnswer = last && !last.fault && (last.text ?? last.json) !== undefined && !last.toolCalls?.length;
  return isAnswer
    ? script.with(place, { ...last, repeat: Infinity })
    : [...script, { text: PLAIN_ANSWER, repeat: Infinity }];
}

function joinedStubs(stubs: Given<unknown>): Given<unknown> {
  if (isArbitrary(stubs) || !isRecord(stubs) || !Object.values(stubs).some(isArbitrary)) return stubs;
  const each = mapValues(stubs, (stub) => (isArbitrary(stub) ? stub : fc.constant(stub)));
  return fc.record(each as Record<string, fc.Arbitrary<unknown>>, { noNullPrototype: true });
}
