import { dollars, duration, whole } from '../../../util/format.ts';
import type { Sum } from '../../results.ts';
import { button, type Child, fill, h, set } from './dom.ts';
import { amend, type Destination, hrefOf, type ListKey, listed, listWith } from './route.ts';

export type Tone = 'good' | 'bad' | 'warn' | 'quiet';
export type Format = (amount: number | null) => string;

const UNKNOWN = 'unknown';
const orUnknown =
  (format: (amount: number) => string): Format =>
  (amount) =>
    amount === null ? UNKNOWN : format(amount);

export const asCost = orUnknown(dollars);
export const asTime = orUnknown(duration);
export const asCount = orUnknown(whole);

/** Marks an amount that the true one may exceed. */
export const atLeast =
  (format: Format, isLowerBound: boolean | undefined): Format =>
  (amount) =>
    (isLowerBound && amount !== null ? '≥\u00A0' : '') + format(amount);

/** A sum that leaves runs out is a lower bound too. */
export const asSum = ({ total, unmeasured, isLowerBound }: Sum, format: Format): string =>
  atLeast(format, isLowerBound || unmeasured > 0)(total);

/** Dims a figure that was not measured. */
export const figure = (text: string): Child => (text === UNKNOWN ? h('span.quiet', text) : text);

export const badge = (tone: Tone, text: string): HTMLElement => h(`span.badge.${tone}`, text);

export const notice = (tone: Tone, title: Child, ...body: Child[]): HTMLElement =>
  h(`div.notice.${tone}`, h('strong', title), body);

export const card = (title: string, ...body: Child[]): HTMLElement => h('section.card', h('h2', title), body);

export const link = (to: Destination, ...label: Child[]): HTMLAnchorElement =>
  Object.assign(h('a', label), { href: hrefOf(to) });

/** Stands in for what an address names and the report does not have. */
export const notFound = (reason: string): HTMLElement =>
  notice('warn', 'Nothing is at this address', h('p', reason), link({}, 'Go to the first test'));

/** Labelled values; those that are `false` or `null` are left out. */
export function facts(entries: Record<string, Child>): HTMLElement {
  const present = Object.entries(entries).filter(([, value]) => value);
  return h(
    'dl',
    present.map(([label, value]) =>
      h('div', h('dt', label), h('dd', typeof value === 'string' ? figure(value) : value)),
    ),
  );
}

const FIRST_ITEMS = 20;

/** How often "Show more" was pressed on the list or text that the address knows by `name`. */
export const timesMore = (name: string): number => listed('more').filter((each) => each === name).length;
export const noteMore = (name: string): void => amend({ more: [...listed('more'), name].join(' ') });

/** Puts the first few items in `parent`, with any that `isShown` picks, and returns a button for more, if there are more. */
export function fewThenMore<Item>(
  name: string,
  parent: HTMLElement,
  items: readonly Item[],
  build: (item: Item, index: number) => HTMLElement,
  first = FIRST_ITEMS,
  isShown?: (item: Item, index: number) => boolean,
): Child {
  const built: HTMLElement[] = [];
  const show = (): void => {
    let amount = first;
    for (let times = timesMore(name); times > 0; times--) amount += Math.min(amount * 4, 1000);
    const shown = items.flatMap((item, at) =>
      at < amount || isShown?.(item, at) ? (built[at] ??= build(item, at)) : [],
    );
    fill(parent, shown);
    fill(more, `Show more (${whole(items.length - shown.length)} left)`).hidden = shown.length === items.length;
  };
  const more = button('', () => {
    noteMore(name);
    show();
  });
  show();
  return !more.hidden && more;
}

/** A table whose first column names each row. */
export function table<Item>(
  name: string,
  headings: string[],
  items: readonly Item[],
  cells: (item: Item) => Child[],
): Child {
  const body = h('tbody');
  // A narrow window has no room for the headings' row, and shows each beside its cell.
  const cell = (content: Child, column: number): HTMLElement =>
    set(h('td', h('div', typeof content === 'string' ? figure(content) : content)), {
      'data-heading': headings[column],
    });
  const more = fewThenMore(name, body, items, (item) => h('tr', cells(item).map(cell)));
  const head = h(
    'tr',
    headings.map((heading) => h('th', heading)),
  );
  return [h('div.scrolls', h(headings.length > 3 ? 'table.wide' : 'table', h('thead', head), body)), more];
}

/** A line that opens on more. */
export function fold(title: string, line: Child, build: () => Child, startsOpen = false): HTMLElement {
  const details = h('details.fold', h('summary', h('span.label', h('b', title), h('span.rest', line))));
  return opensOn(details, title.toLowerCase(), build, 'folds', startsOpen);
}

/** Builds the details when they first open. The address lists `name` while they are not as they start. */
export function opensOn(
  details: HTMLDetailsElement,
  name: string,
  build: () => Child,
  key: ListKey = 'open',
  startsOpen = false,
): HTMLElement {
  let isOpen = listed(key).includes(name) !== startsOpen;
  let detail: HTMLElement | undefined;
  const show = (): void => {
    if (isOpen) detail ??= details.appendChild(h('div.detail', build()));
  };
  details.open = isOpen;
  show();
  details.addEventListener('toggle', () => {
    if (details.open === isOpen || !details.isConnected) return;
    isOpen = details.open;
    const others = listed(key).filter((each) => each !== name);
    amend({ [key]: isOpen === startsOpen ? others.join(' ') : listWith(key, name) });
    show();
  });
  return details;
}
