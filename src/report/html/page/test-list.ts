import { clip, count } from '../../../util/format.ts';
import { fill, h, set } from './dom.ts';
import type { Match } from './matches.ts';
import { lazyList, placeAfterKey } from './lazy-list.ts';
import { marked } from './search.ts';
import { type Test, TONES } from './tests.ts';
import { asCost, asSum, badge } from './widgets.ts';

const ITEM_HEIGHT = 54;
/** Enough for "task 104", or to tell one session's id from another. */
const NAME_WIDTH = 17;
const MARKS: Record<Test['status'], string> = { passed: '✓', failed: '✕', skipped: '–', unchecked: '○' };

interface TestList {
  readonly element: HTMLElement;
  show(matches: readonly Match[]): void;
  /** With -1, selects none. */
  select(place: number): void;
}

/** One stop for the Tab key: the arrow keys choose a test. */
export function testList(onChoose: (test: Test, by: 'key' | 'click') => void): TestList {
  const element = set(h('div.tests'), { role: 'listbox', 'aria-label': 'Tests', tabindex: 0 });
  let matches: readonly Match[] = [];
  let list = lazyList(0, ITEM_HEIGHT, () => element);
  let selected = -1;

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
      [matches, selected] = [next, -1];
      list = lazyList(matches.length, ITEM_HEIGHT, build);
      set(fill(element, list.element), { 'aria-activedescendant': undefined });
    },
    select(place) {
      element.querySelector('[aria-selected]')?.removeAttribute('aria-selected');
      selected = place;
      if (place < 0) return void set(element, { 'aria-activedescendant': undefined });
      const item = set(list.item(place), { 'aria-selected': true });
      set(element, { 'aria-activedescendant': item.id });
      // `scrollIntoView` would move the whole page too.
      const lowest = item.offsetTop + item.offsetHeight - element.clientHeight;
      element.scrollTop = Math.min(item.offsetTop, Math.max(element.scrollTop, lowest));
    },
  };
}

function itemView({ number, name, opening, file, status, runs, regressed, costUsd }: Test): HTMLElement {
  const trials = runs.filter((run) => run.judgedBy === 'run' && run.verdict !== null);
  const passed = trials.filter((run) => run.verdict === 'passed').length;
  const notes = [
    opening !== undefined && clip(name, NAME_WIDTH),
    trials.length > 1 ? `${passed}/${trials.length} passed` : count(runs.length, 'run'),
    costUsd.total !== null && asSum(costUsd, asCost),
    file.split('/').at(-1),
  ];
  const item = h(
    'div.test',
    set(h(`b.${TONES[status]}`, MARKS[status]), { role: 'img', 'aria-label': status }),
    h('span', marked(opening ?? name)),
    regressed && badge('bad', 'regressed'),
    h('small', notes.filter(Boolean).join(' · ')),
  );
  return set(item, { role: 'option', id: `test-${number}`, title: opening ?? name });
}
