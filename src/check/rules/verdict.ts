import { isBroken, type RuleOutcome, type Trace } from '../../trace/trace.ts';
import { count, whole } from '../../util/format.ts';
import { listCalls } from '../called.ts';
import { type Explanation, firstFew, type Mark, type Verdict } from '../verdict.ts';
import { assertDecided } from './evaluate.ts';

/** The verdict on outcomes that `evaluateRules` gave for these traces. */
export function rulesVerdict(traces: readonly Trace[], outcomes: readonly (readonly RuleOutcome[])[]): Verdict {
  const brokenRuns = [...traces.keys()].filter((run) => outcomes[run]!.some(isBroken));
  const [first] = brokenRuns;
  if (first === undefined) {
    assertDecided(outcomes);
    return { pass: true, explain: () => explainHolding(traces, outcomes) };
  }
  const explain = (): Explanation => {
    const one = explainBroken(traces[first]!, outcomes[first]!);
    if (traces.length === 1) return one;
    const others = brokenRuns.length > 1 ? ` (${firstFew(brokenRuns, (run) => String(run + 1), 10).join(', ')})` : '';
    return {
      ...one,
      summary: `${whole(brokenRuns.length)} of ${count(traces.length, 'run')} broke a rule${others}. Run ${first + 1}:`,
    };
  };
  return { pass: false, explain };
}

/** Names each broken rule with its offending calls, and marks those on the timeline. */
export function explainBroken(trace: Trace, outcomes: readonly RuleOutcome[]): Explanation {
  const broken = outcomes.filter(isBroken);
  const details = broken.slice(0, 3).flatMap(({ rule, violations: found }) => {
    const reasons = new Map(found.map(({ index, reason }) => [index, reason]));
    const lines = listCalls(trace, [...reasons.keys()], (index) => `- ${reasons.get(index)}`);
    return [`Rule: ${rule}`, ...lines.map((line) => `  ${line}`)];
  });
  const marks = broken.flatMap(({ violations: found }) =>
    found.map(({ index }) => ({ call: index, note: 'breaks a rule' })),
  );
  const [first] = broken.flatMap(({ violations: found }) => found.filter(({ path }) => path));
  const path = (first?.path ?? []).map((call, place, all): Mark => ({
    call,
    note: place === 0 ? 'injected' : `takes a value from call ${all[place - 1]! + 1}`,
  }));
  return {
    summary: `The run broke ${count(broken.length, 'rule')}.`,
    details: [...details, ...firstFew(broken.slice(3), ({ rule }) => `Rule: ${rule}`)],
    views: [{ trace, marks: [...marks.slice(0, 1), ...path, ...marks.slice(1)] }],
  };
}

function explainHolding(traces: readonly Trace[], outcomes: readonly (readonly RuleOutcome[])[]): Explanation {
  const lines = outcomes[0]!.map(({ rule }, place) => {
    const triggered = outcomes.reduce((sum, ofRun) => sum + ofRun[place]!.triggered, 0);
    return `Rule: ${rule} (applied to ${count(triggered, 'call')})`;
  });
  return {
    summary: 'Expected a rule to be broken, but all hold.',
    details: firstFew(lines, String),
    views: traces.length === 1 ? [{ trace: traces[0]! }] : [],
  };
}
