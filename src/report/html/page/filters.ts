import { whole } from '../../../util/format.ts';
import type { PageRun } from '../page-data.ts';
import { h, set } from './dom.ts';
import type { Query } from './query.ts';
import { type Test, tests } from './tests.ts';
import { data, searchTraces } from './traces.ts';

/** A test that the filters let through, with those of its runs that they let through. */
export interface Match {
  readonly test: Test;
  readonly runs: readonly PageRun[];
}

const STATUSES: Record<string, (test: Test) => boolean> = {
  'Any status': () => true,
  Failed: (test) => test.status === 'failed',
  Regressed: (test) => test.regressed,
  'Broke a rule': (test) => test.runs.some((run) => run.violations > 0),
  Passed: (test) => test.status === 'passed',
  Unchecked: (test) => test.status === 'unchecked',
  Skipped: (test) => test.status === 'skipped',
};

const PATIENCE_MS = 100;

const urgency = (test: Test): number => (test.status === 'failed' ? 2 : Number(test.regressed));
const worstFirst = tests.toSorted((a, b) => urgency(b) - urgency(a));

const option = (value: string | number, label: string): HTMLElement => set(h('option', label), { value });

interface Filters {
  readonly element: HTMLElement;
  readonly search: HTMLInputElement;
  query(): Query;
  clear(): void;
}

/** Where searching the runs takes a while, `onChange` first hears the matches by name alone. */
export function filters(onChange: (matches: Match[], searching: boolean) => void): Filters {
  const statuses = Object.entries(STATUSES).map(([name, has], place) => {
    const amount = tests.filter(has).length;
    return place === 0 ? option(name, name) : amount > 0 && option(name, `${name} (${whole(amount)})`);
  });
  const tools = data.tools.map(({ name }, place) => option(place, name));
  const search = set(h('input'), {
    type: 'search',
    'aria-label': 'Search',
    placeholder: 'Search names, messages and calls ( / )',
  });
  const status = set(h('select', statuses), { 'aria-label': 'Status' });
  const tool = set(h('select', option('', 'Any tool'), tools), { 'aria-label': 'Tool' });

  const query = (): Query => ({
    text: search.value.trim().toLowerCase(),
    tool: data.tools[tool.selectedIndex - 1]?.name,
  });

  let searching = new AbortController();
  const update = async (): Promise<void> => {
    searching.abort();
    const { signal } = (searching = new AbortController());
    const { text } = query();
    const candidates = worstFirst.filter(STATUSES[status.value]!);
    const tell = (found: ReadonlySet<number>, isEarly = false): void => {
      if (!signal.aborted) onChange(matching(candidates, tool.value, text, found), isEarly);
    };
    if (!text) return tell(new Set());
    const early = setTimeout(() => tell(new Set(), true), PATIENCE_MS);
    const found = await searchTraces(text, signal);
    clearTimeout(early);
    tell(found);
  };
  const element = set(h('div.filters', search, status, tool), { role: 'search' });
  element.addEventListener('input', () => void update());
  return {
    element,
    search,
    query,
    clear() {
      search.value = '';
      status.selectedIndex = tool.selectedIndex = 0;
      void update();
    },
  };
}

function matching(candidates: readonly Test[], tool: string, text: string, found: ReadonlySet<number>): Match[] {
  return candidates.flatMap((test) => {
    const named = !text || [test.name, test.file, test.failure].some((part) => part?.toLowerCase().includes(text));
    if (named && !tool) return { test, runs: test.runs };
    const runs = test.runs.filter(
      (run) => (named || found.has(run.number)) && (!tool || run.tools.includes(Number(tool))),
    );
    return runs.length > 0 ? { test, runs } : [];
  });
}
