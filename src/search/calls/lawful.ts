import { fieldsOf, type Pattern } from '../../check/pattern.ts';
import { evaluateRules } from '../../check/rules/evaluate.ts';
import type { KeyReader } from '../../check/rules/keys.ts';
import type { Rule } from '../../check/rules/rule.ts';
import { TraceCollector } from '../../collector/trace-collector.ts';
import { isBroken, type Trace } from '../../trace/trace.ts';
import { withPart } from '../args/leaves.ts';
import type { GeneratedCall } from './toolbox.ts';

/** What sequences are judged in. */
export interface World {
  rules: readonly Rule[];
  /** What the user is taken to have said. */
  said: string;
  resultOf(call: GeneratedCall): unknown;
  /** A call that fits a rule's other pattern. */
  partnerFor(pattern: Pattern): GeneratedCall;
}

const MOST_REPAIRS = 12;

/** The trace of a run that made these calls one after another, each with success. */
function traceOf(calls: readonly GeneratedCall[], world: World): Trace {
  const collector = new TraceCollector();
  collector.onEvent({ type: 'message', role: 'user', text: world.said });
  for (const [index, call] of calls.entries()) {
    collector.onEvent({ type: 'tool-start', id: `${index}`, ...call });
    collector.onEvent({ type: 'tool-end', id: `${index}`, result: world.resultOf(call) });
  }
  return collector.trace();
}

export function breaks(calls: readonly GeneratedCall[], rule: Rule, world: World): boolean {
  return isBroken(evaluateRules([traceOf(calls, world)], [rule])[0]![0]!);
}

/** The calls, with those added that the rules want before and after them. Nothing, if adding calls does not help. */
export function repaired(given: readonly GeneratedCall[], world: World): GeneratedCall[] | undefined {
  let calls = [...given];
  for (let repairs = 0; repairs < MOST_REPAIRS; repairs++) {
    const trace = traceOf(calls, world);
    const outcomes = evaluateRules([trace], world.rules)[0]!;
    const broken = outcomes.findIndex(isBroken);
    if (broken === -1) return calls;

    const { clause } = world.rules[broken]!['~rule'];
    if (clause.kind !== 'after' && clause.kind !== 'followedBy') return undefined;
    const { index } = outcomes[broken]!.violations[0]!;
    const offender = trace.toolCalls[index]!;
    const partner = withKey(world.partnerFor(clause.other), clause.otherKey, clause.ownKey.read(offender));
    calls = calls.toSpliced(clause.kind === 'after' ? index : calls.length, 0, partner);

    // Where the key is in the partner's result, it is the offender that has to adapt.
    if (clause.kind === 'after' && clause.otherKey.names.length === 0) {
      const key = clause.otherKey.read({ ...offender, ...partner, result: world.resultOf(partner) });
      calls[index + 1] = withKey(calls[index + 1]!, clause.ownKey, key);
    }
  }
  return undefined;
}

function withKey(call: GeneratedCall, { names }: KeyReader, key: unknown): GeneratedCall {
  if (key === undefined) return call;
  const values = names.length > 1 ? (key as unknown[]) : [key];
  const args = names.reduce((soFar, name, place) => withPart(soFar, name.split('.'), values[place]), call.args);
  return { name: call.name, args };
}

/** Unless told otherwise, a tool is taken to return what the rules hope of it. */
export function hopedResult(tool: string, rules: readonly Rule[]): unknown {
  const patterns = rules.flatMap(({ '~rule': { clause } }) => ('other' in clause ? [fieldsOf(clause.other)] : []));
  return patterns.find(({ name, result }) => name === tool && result !== undefined)?.result;
}
