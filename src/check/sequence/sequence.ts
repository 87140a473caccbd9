import type { Trace } from '../../trace/trace.ts';
import { clip, count } from '../../util/format.ts';
import { assertAllCanMatch } from '../can-match.ts';
import { howItDiffers, nameCall } from '../closest.ts';
import { assertKnownFields } from '../known-fields.ts';
import { assertKnownNames } from '../known-names.ts';
import { describeCall, describePattern, ofTool, type Pattern } from '../pattern.ts';
import { assertNoGap, type Explanation, type Verdict } from '../verdict.ts';
import { patternsIn, type StepNode } from './steps.ts';
import { Walk } from './walk.ts';

const MOST_CHOICES = 20;

export function checkSequence(trace: Trace, sequence: StepNode): Verdict {
  const patterns = patternsIn(sequence);
  assertKnownNames(patterns, [trace]);
  assertNoGap(trace, 'calls');
  const walk = new Walk(trace.toolCalls, patterns.length);
  const ends = walk.ends(sequence, [0], {});
  const pass = ends.includes(trace.toolCalls.length);
  if (!pass) for (const pattern of walk.wanted.slice(0, MOST_CHOICES)) assertKnownFields(pattern, trace);

  const explain = (): Explanation => {
    if (pass) return { summary: 'Expected the calls not to fit the sequence, but they do.', views: [{ trace }] };
    const position = ends.reduce((a, b) => Math.max(a, b), walk.furthest);
    return explainMisfit(trace, position, position === walk.furthest ? walk.wanted : [], ends.includes(position));
  };
  return { pass, explain, beforePassing: () => assertAllCanMatch(pass ? [] : walk.wanted, trace) };
}

function explainMisfit(trace: Trace, position: number, wanted: Pattern[], couldEnd: boolean): Explanation {
  const choices = [
    ...new Set(wanted.slice(0, MOST_CHOICES).map(describePattern)),
    ...(couldEnd ? ['no more calls'] : []),
  ];
  const expected = `Expected ${clip(choices.join(' or '), 300)}`;
  const call = trace.toolCalls[position];
  if (!call) {
    return { summary: `${expected} next, but the run ended after ${count(position, 'call')}.`, views: [{ trace }] };
  }
  const [closest = []] = wanted
    .filter((pattern) => ofTool(pattern)(call))
    .map((pattern) => howItDiffers(pattern, call))
    .sort((a, b) => a.length - b.length);
  return {
    summary: `${expected}, but ${nameCall(trace, position)} is ${describeCall(call)}.`,
    details: closest,
    views: [{ trace, marks: [{ call: position, note: 'does not fit' }] }],
  };
}
