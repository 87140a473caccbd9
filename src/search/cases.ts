import * as fc from 'fast-check';
import type { Script } from '../doubles/script.ts';
import type { HarnessOptions } from '../harness/options.ts';
import type { Trace } from '../trace/trace.ts';
import { isList, isRecord, mapValues } from '../util/values.ts';
import type { Case, Parts } from './case-runner.ts';
import type { Counterexample } from './counterexample.ts';
import type { CheckOptions, Given } from './options.ts';
import { orderDraw } from './shrink.ts';
import { fixed, hasGuidedSource, isArbitrary, type Source, sourceOf, type Target } from './source.ts';

/** Draws whole cases. */
export class Cases {
  private readonly sources: { [Part in keyof Parts]: Source<Parts[Part]> };

  constructor(options: CheckOptions, harness: Readonly<HarnessOptions>, target: Target) {
    const { input, script = harness.script, faults = harness.faults, stubs = harness.stubs, reorder = true } = options;
    const schedulers = sourceOf<fc.Scheduler | undefined>(reorder ? fc.scheduler() : undefined, target);
    this.sources = {
      input: sourceOf(input, target),
      script: sourceOf(isArbitrary(script) && !hasGuidedSource(script) ? script.map(withEnding) : script, target),
      faults: sourceOf(faults, target),
      stubs: sourceOf(joinedStubs(stubs), target),
      order: {
        draw(random, attempt) {
          const scheduler = schedulers.draw(random, attempt);
          return orderDraw(() => scheduler().value);
        },
      },
    } as Cases['sources'];
  }

  draw(random: fc.Random, attempt: number): Case {
    return mapValues(this.sources, (source) => (source as Source<unknown>).draw(random, attempt)) as Case;
  }

  learn(trace: Trace): void {
    for (const source of Object.values(this.sources)) source.learn?.(trace);
  }
}

export function caseOf(given: Counterexample, harness: Readonly<HarnessOptions>): Case {
  const { input, script, faults = harness.faults, stubs = harness.stubs, order } = given;
  return {
    input: fixed(input),
    script: fixed(script ? (withEnding(script) as Script) : harness.script),
    faults: fixed(faults),
    stubs: fixed(stubs),
    order: fixed(order),
  };
}

/** Ends a script in an answer that repeats, since the agent is not to blame if a generated one is too short. */
function withEnding(script: unknown): unknown {
  if (!isList(script)) return script;
  const last = (script as Script).at(-1);
  if (last?.repeat === Infinity) return script;
  const isAnswer = last && !last.fault && last.text !== undefined && !last.toolCalls?.length;
  return isAnswer ? script.with(-1, { ...last, repeat: Infinity }) : [...script, { text: 'Done', repeat: Infinity }];
}

function joinedStubs(stubs: Given<unknown>): Given<unknown> {
  if (isArbitrary(stubs) || !isRecord(stubs) || !Object.values(stubs).some(isArbitrary)) return stubs;
  const each = mapValues(stubs, (stub) => (isArbitrary(stub) ? stub : fc.constant(stub)));
  return fc.record(each as Record<string, fc.Arbitrary<unknown>>, { noNullPrototype: true });
}
