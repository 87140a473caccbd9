import { count, whole } from '../../../util/format.ts';
import { button, fill, h, set } from './dom.ts';
import { filters, type Match } from './filters.ts';
import { currentRoute, hrefOf } from './route.ts';
import { testList } from './test-list.ts';
import { testView } from './test-view.ts';
import { tests } from './tests.ts';

interface TestsView {
  readonly element: HTMLElement;
  readonly search: HTMLElement;
  /** Shows the test in the address, clearing any filter that hides it. */
  follow(): void;
}

/** The filtered list of tests beside the one that is chosen. */
export function testsView(): TestsView {
  const detail = set(h('section.card'), { 'aria-label': 'Chosen test' });
  const tally = set(h('h4'), { role: 'status' });
  let matches: readonly Match[] = [];

  const list = testList((test, by) => {
    history[by === 'key' ? 'replaceState' : 'pushState'](null, '', hrefOf({ test: test.number }));
    choose();
  });
  const placeInAddress = (): number => {
    const { test } = currentRoute();
    return matches.findIndex((match) => match.test.number === test);
  };

  function choose(): void {
    const place = Math.max(0, placeInAddress());
    const match = matches[place];
    if (match) list.select(place);
    if (!match) return void fill(detail, nothingFound());
    const { test, run = 0 } = currentRoute();
    const asked = match.runs.find((each) => test === match.test.number && each === match.test.runs[run - 1]);
    fill(detail, testView(match, asked, controls.query())).scrollTop = 0;
  }

  const nothingFound = (): HTMLElement =>
    tests.length === 0
      ? h('p.empty', 'These results hold no tests.')
      : h(
          'p.empty',
          'No test matches. ',
          button('Clear the filters', () => controls.clear()),
        );

  const controls = filters((found, searching) => {
    const all = count(tests.length, 'test');
    fill(
      tally,
      found.length < tests.length ? `${whole(found.length)} of ${all}` : all,
      searching && ', searching runs…',
    );
    list.show((matches = found));
    if (!searching || found.length > 0) choose();
  });

  return {
    element: h('div.split', h('aside', controls.element, tally, list.element), detail),
    search: controls.search,
    follow() {
      if (matches.length === 0 || (currentRoute().test && placeInAddress() < 0)) controls.clear();
      else choose();
    },
  };
}
