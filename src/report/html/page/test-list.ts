import { sumOfAll } from '../../../collector/metrics.ts';
import { count, dollars } from '../../../util/format.ts';
import { fill, h, set } from './dom.ts';
import type { Match } from './filters.ts';
import { lazyList, placeAfterKey } from './lazy-list.ts';
import { type Test, TONES } from './tests.ts';
import { badge } from './widgets.ts';

const ITEM_HEIGHT = 54;
const MARKS: Record<Test['status'], string> = { passed: '✓', failed: '✕', skipped: '–', unchecked: '○' };

interface TestList {
  readonly element: HTMLElement;
  show(matches: readonly Match[]): void;
  select(place: number): void;
}

/** One stop for the Tab key: the arrow keys choose a test. */
export function testList(onChoose: (test: Test, by: 'key' | 'click') => void): TestList {
  const element = set(h('div.tests'), { role: 'listbox', 'aria-label': 'Tests', tabindex: 0 });
  let matches: readonly Match[] = [];
  let list = lazyList(0, ITEM_HEIGHT, () => element);
  let selected = 0;

  const build = (place: number): HTMLElement => {
    const { test } = matches[place]!;
    const item = set(itemView(test), { 'aria-posinset': place + 1, 'aria-setsize': matches.length });
    item.addEventListener('click', () => onChoose(test, 'click'));
    return item;
  };
  element.addEventListener('keydown', (event) => {
    const place = placeAfterKey(event, selected, matches.length);
    if (place !== undefined) onChoose(matches[place]!.test, 'key');
  });

  return {
    element,
    show(next) {
      matches = next;
      list = lazyList(matches.length, ITEM_HEIGHT, build);
      set(fill(element, list.element), { 'aria-activedescendant': undefined });
    },
    select(place) {
      element.querySelector('[aria-selected]')?.removeAttribute('aria-selected');
      const item = set(list.item((selected = place)), { 'aria-selected': true });
      set(element, { 'aria-activedescendant': item.id });
      // `scrollIntoView` would move the whole page too.
      const lowest = item.offsetTop + item.offsetHeight - element.clientHeight;
      element.scrollTop = Math.min(item.offsetTop, Math.max(element.scrollTop, lowest));
    },
  };
}

function itemView({ number, name, file, status, runs, regressed }: Test): HTMLElement {
  const trials = runs.filter((run) => run.judgedBy === 'run' && run.verdict !== null);
  const passed = trials.filter((run) => run.verdict === 'passed').length;
  const cost = sumOfAll(runs.map((run) => run.costUsd));
  const notes = [
    trials.length > 1 ? `${passed}/${trials.length} passed` : count(runs.length, 'run'),
    cost !== null && dollars(cost),
    file.split('/').at(-1),
  ];
  const item = h(
    'div.test',
    set(h(`b.${TONES[status]}`, MARKS[status]), { role: 'img', 'aria-label': status }),
    h('span', name),
    regressed && badge('bad', 'regressed'),
    h('small', notes.filter(Boolean).join(' · ')),
  );
  return set(item, { role: 'option', id: `test-${number}`, title: name });
}
