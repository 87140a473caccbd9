// Which tests and runs the filters let through.
import type { PageRun } from '../page-data.ts';
import type { Route } from './route.ts';
import type { Search } from './search.ts';
import { type Test, tests } from './tests.ts';
import { data } from './traces.ts';

/** A test that the filters let through, with those of its runs that they let through. */
export interface Match {
  readonly test: Test;
  readonly runs: readonly PageRun[];
  /** Those of them to step through. Where only the test's own text matches, there are none. */
  readonly stops: readonly PageRun[];
}

/** The places of the chosen tool and rule in the report's lists, or -1. */
interface Chosen {
  readonly tool: number;
  readonly rule: number;
}

interface Status {
  readonly label: string;
  readonly test?: (test: Test) => boolean;
  readonly run?: (run: PageRun, chosen: Chosen) => boolean;
}

const hasOne = (places: readonly number[], wanted: number): boolean =>
  wanted < 0 ? places.length > 0 : places.includes(wanted);

/** By their names in the address. */
export const STATUSES = new Map<string | undefined, Status>([
  ['failed', { label: 'Failed', test: (test) => test.status === 'failed' }],
  ['regressed', { label: 'Regressed', test: (test) => test.regressed }],
  ['violation', { label: 'Broke a rule', run: (run, { rule }) => hasOne(run.brokenRules, rule) }],
  ['undecided', { label: 'Rule not checked', run: (run, { rule }) => hasOne(run.undecidedRules, rule) }],
  ['error', { label: 'Had a tool error', run: (run, { tool }) => hasOne(run.failedTools, tool) }],
  ['passed', { label: 'Passed', test: (test) => test.status === 'passed' }],
  ['unchecked', { label: 'Unchecked', test: (test) => test.status === 'unchecked' }],
  ['skipped', { label: 'Skipped', test: (test) => test.status === 'skipped' }],
]);

const urgency = (test: Test): number => (test.status === 'failed' ? 2 : Number(test.regressed));
const worstFirst = tests.toSorted((a, b) => urgency(b) - urgency(a));

const chosenBy = (route: Route): Chosen => ({
  tool: data.tools.findIndex(({ name }) => name === route.tool),
  rule: data.rules.findIndex(({ rule }) => rule === route.rule),
});

/** The first filter in the address that names nothing in this report, in words. */
export function unknownFilter(route: Route): string | undefined {
  const { tool, rule } = chosenBy(route);
  const isKnown = { status: STATUSES.has(route.status), tool: tool >= 0, rule: rule >= 0 };
  const key = (['status', 'tool', 'rule'] as const).find((each) => route[each] !== undefined && !isKnown[each]);
  return key && `${key} "${route[key]!}"`;
}

/** Whether a filter picks runs by their calls or rules. */
export const picksRuns = ({ status, tool, rule }: Route): boolean =>
  tool !== undefined || rule !== undefined || STATUSES.get(status)?.run !== undefined;

const testHolds = ({ name, opening, file, failure, comparison }: Test, search: Search): boolean =>
  [name, opening, file, failure, ...(comparison?.regressions ?? []), ...(comparison?.notes ?? [])].some((text) =>
    search.isIn(text),
  );

export const caseHolds = ({ case: note }: PageRun, search: Search): boolean =>
  note !== undefined &&
  [note.id, note.variant, note.reason, ...Object.keys(note.scores)].some((text) => search.isIn(text));

/** `found` holds the runs in whose traces the search found its text. */
export function matching(route: Route, search?: Search, found?: ReadonlySet<number>): Match[] {
  if (unknownFilter(route)) return [];
  const status = STATUSES.get(route.status);
  const chosen = chosenBy(route);
  const isByRun = picksRuns(route);
  const isPicked = (run: PageRun): boolean =>
    (status?.run?.(run, chosen) ?? true) &&
    (chosen.tool < 0 || run.tools.includes(chosen.tool)) &&
    (chosen.rule < 0 || run.rules.includes(chosen.rule));

  return worstFirst.flatMap((test) => {
    const runs = isByRun ? test.runs.filter(isPicked) : test.runs;
    if (status?.test?.(test) === false || (isByRun && runs.length === 0)) return [];
    if (!search) return { test, runs, stops: runs };
    const stops = runs.filter((run) => found?.has(run.number) || caseHolds(run, search));
    if (testHolds(test, search)) return { test, runs, stops };
    return stops.length > 0 ? { test, runs: stops, stops } : [];
  });
}

/** The run to open first: one that matches and broke a rule, or else failed. */
export function firstRunOf({ runs, stops }: Match): PageRun | undefined {
  const choices = stops.length > 0 ? stops : runs;
  return (
    choices.find((run) => run.brokenRules.length > 0) ?? choices.find((run) => run.verdict === 'failed') ?? choices[0]
  );
}
