import type { Trace } from '../../../trace/trace.ts';
import { count, whole } from '../../../util/format.ts';
import { type Child, fill, h, redraw, scrollToPart, set } from './dom.ts';
import { filters } from './filters.ts';
import { callHits, type Hit, textHits } from './hits.ts';
import { caseHolds, firstRunOf, type Match, matching, picksRuns, unknownFilter } from './matches.ts';
import { amend, currentRoute, filtersOf, go, hrefOf, itemAt, listed, type Route } from './route.ts';
import { isPane, runView } from './run-view.ts';
import { currentSearch } from './search.ts';
import { atHit, type Direction, type Selection, type Stepper, stepper } from './stepper.ts';
import { testList } from './test-list.ts';
import { testView } from './test-view.ts';
import { placeOfRun, tests } from './tests.ts';
import { loadTrace, searchTraces } from './traces.ts';
import { link, notFound, notice } from './widgets.ts';

/** How long a search may take before the tests that match by name are listed. */
const PATIENCE_MS = 100;

interface TestsView {
  readonly element: HTMLElement;
  readonly search: HTMLInputElement;
  draw(signal: AbortSignal): Promise<void>;
}

/** What an action leaves open until the search has ended or the run is read. The outcome goes into the address. */
interface Wish {
  /** The run to stay on, if the new filters let it through. */
  readonly keep?: Selection | undefined;
  /** Opens the run at its first hit, or at its last. */
  readonly enter?: Direction;
}

/** The filtered list of tests beside the one that is chosen. */
export function testsView(): TestsView {
  const card = set(h('section.card.chosen'), { 'aria-label': 'Chosen test' });
  const tally = set(h('h4'), { role: 'status' });
  let listing: { filters: string | undefined; matches: readonly Match[] } | undefined;
  let drawn: Selection | undefined;
  let steps: Stepper | undefined;
  let nextWish: Wish = {};

  const goWith = (wish: Wish, ...move: Parameters<typeof go>): void => {
    nextWish = wish;
    go(...move);
  };
  const sameFilters = (): Route => ({ ...filtersOf(currentRoute()), pane: currentRoute().pane });
  const list = testList((test, by) => go({ ...sameFilters(), test: test.number }, by === 'key' ? 'tests' : undefined));
  const controls = filters((change) =>
    goWith({ keep: drawn }, { ...sameFilters(), ...change }, 'search' in change ? 'search' : undefined),
  );
  controls.search.addEventListener('keydown', (event) => {
    if (event.key === 'Enter' && !event.isComposing) steps?.step(event.shiftKey ? -1 : 1);
  });
  const aside = h('aside', controls.element, tally, list.element);

  function showList(matches: readonly Match[], key: string | undefined): void {
    listing = { filters: key, matches };
    const all = count(tests.length, 'test');
    const some = matches.length < tests.length && `${whole(matches.length)} of `;
    fill(tally, some, all, key === undefined && ', searching runs…');
    list.show(matches);
  }

  async function findMatches(route: Route, signal: AbortSignal): Promise<readonly Match[]> {
    const [key, search] = [hrefOf(filtersOf(route)), currentSearch()];
    if (listing?.filters === key) return listing.matches;
    const early = setTimeout(() => signal.aborted || showList(matching(route, search), undefined), PATIENCE_MS);
    const found = search && (await searchTraces(search, signal));
    clearTimeout(early);
    if (signal.aborted) return [];
    showList(matching(route, search, found), key);
    return listing!.matches;
  }

  function showInstead(content: Child): void {
    list.select(-1);
    redraw(card, content);
  }

  async function draw(signal: AbortSignal): Promise<void> {
    const [route, wish] = [currentRoute(), nextWish];
    [nextWish, steps] = [{}, undefined];
    controls.show(route);
    const matches = await findMatches(route, signal);
    if (signal.aborted) return;

    const missing = whatIsMissing(route);
    if (missing) return showInstead(notFound(missing));
    const selection = select(route, matches, wish.keep);
    if (!selection) return showInstead(nothingFound());
    const { test, run } = selection;
    const match = matches.find((each) => each.test === test);
    list.select(matches.indexOf(match!));

    const trace = run && (await loadTrace(run.number).catch((error: unknown) => String(error)));
    if (signal.aborted) return;
    const isMatch = match !== undefined && (!run || match.runs.includes(run));
    const hits = isMatch ? hitsIn(selection, typeof trace === 'object' ? trace : undefined) : [];
    const enter = wish.enter ?? (route.run === undefined ? 1 : undefined);
    amend({
      test: test.number,
      run: run && placeOfRun(test, run),
      ...(enter && hits.length > 0 && atHit(hits, enter > 0 ? 0 : hits.length - 1)),
    });

    if (currentSearch() || picksRuns(route)) {
      steps = stepper(matches, selection, hits, (to, by) => goWith({ enter: by }, to, 'step'));
    }
    const body = typeof trace === 'object' ? runView(trace, run!, hits) : undefined;
    const hadFocus = card.contains(document.activeElement);
    redraw(
      card,
      steps?.element,
      !isMatch && notice('warn', 'The filters leave this out', clearLink(currentRoute())),
      testView(selection, isMatch ? match.runs : test.runs, (...move) => goWith({ enter: 1 }, ...move)),
      run && h('div.run', body?.content ?? notice('bad', 'This run could not be read', h('p', trace as string))),
    );
    if (test !== drawn?.test) card.scrollTop = 0;
    drawn = selection;

    const name = listed('open').at(-1);
    const part = name && (body?.row(name) ?? document.getElementById(`part-${name}`));
    if (!part) return;
    if (hadFocus && !card.contains(document.activeElement))
      part.querySelector('summary')?.focus({ preventScroll: true });
    // Where the card stands below the controls, scrolling would take away the one that is being typed in.
    if (card.offsetTop === aside.offsetTop || !aside.querySelector(':focus-visible')) scrollToPart(part);
  }

  return { element: h('div.split', aside, card), search: controls.search, draw };
}

function whatIsMissing(route: Route): string | undefined {
  const { test: number, run, pane } = route;
  const filter = unknownFilter(route);
  if (filter) return `This report has no ${filter}.`;
  if (pane !== undefined && !isPane(pane)) return `A run has no pane "${pane}".`;
  if (number === undefined) return run && `The address names run ${run}, but no test.`;
  const test = itemAt(tests, number);
  if (!test) return `This report has no test ${number}. It has ${count(tests.length, 'test')}.`;
  if (run === undefined || itemAt(test.runs, run)) return undefined;
  return `"${test.name}" has no run ${run}. It has ${count(test.runs.length, 'run')}.`;
}

/** What the address names is shown, whatever the filters say. They choose what it leaves open. */
function select(route: Route, matches: readonly Match[], keep: Selection | undefined): Selection | undefined {
  const matchOf = (wanted: unknown): Match | undefined => matches.find(({ test }) => test === wanted);
  const named = itemAt(tests, route.test);
  const match = named
    ? (matchOf(named) ?? { test: named, runs: named.runs, stops: [] })
    : (matchOf(keep?.test) ?? matches[0]);
  if (!match) return undefined;
  const kept = (match.stops.length > 0 ? match.stops : match.runs).find((run) => run === keep?.run);
  return { test: match.test, run: itemAt(match.test.runs, route.run) ?? kept ?? firstRunOf(match) };
}

function hitsIn({ run }: Selection, trace: Trace | undefined): Hit[] {
  const [route, search] = [currentRoute(), currentSearch()];
  if (!search) return trace && picksRuns(route) ? callHits(trace, route) : [];
  const hits = trace ? [...textHits(trace, search)] : [];
  if (run && caseHolds(run, search)) hits.unshift({ name: 'case', panes: [] });
  return hits.length > 0 ? hits : [{ name: 'test', panes: [] }];
}

const clearLink = ({ test, run, pane }: Route): HTMLElement => link({ test, run, pane }, 'Clear the filters');

const nothingFound = (): HTMLElement =>
  h('p.empty', tests.length === 0 ? 'These results hold no tests.' : ['No test matches. ', clearLink({})]);
