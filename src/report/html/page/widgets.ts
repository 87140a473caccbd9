import { dollars, duration, whole } from '../../../util/format.ts';
import { button, type Child, fill, h, set } from './dom.ts';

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

/** Dims a figure that was not measured. */
export const figure = (text: string): Child => (text === UNKNOWN ? h('span.quiet', text) : text);

export const badge = (tone: Tone, text: string): HTMLElement => h(`span.badge.${tone}`, text);

export const notice = (tone: Tone, title: Child, ...body: Child[]): HTMLElement =>
  h(`div.notice.${tone}`, h('strong', title), body);

export const card = (title: string, ...body: Child[]): HTMLElement => h('section.card', h('h2', title), body);

export const link = (href: string, ...label: Child[]): HTMLElement => set(h('a', label), { href });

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

/** Adds the first few items to `parent`, and returns a button for more, if there are more. */
export function fewThenMore<Item>(
  parent: HTMLElement,
  items: readonly Item[],
  build: (item: Item, index: number) => HTMLElement,
  first = FIRST_ITEMS,
): Child {
  let shown = 0;
  const show = (amount: number): void => {
    parent.append(...items.slice(shown, shown + amount).map((item, offset) => build(item, shown + offset)));
    shown += amount;
    fill(more, `Show more (${whole(items.length - shown)} left)`).hidden = shown >= items.length;
  };
  const more = button('', () => show(Math.min(shown * 4, 1000)));
  show(first);
  return !more.hidden && more;
}

/** A table whose first column names each row. */
export function table<Item>(headings: string[], items: readonly Item[], cells: (item: Item) => Child[]): Child {
  const body = h('tbody');
  const cell = (content: Child): HTMLElement => h('td', typeof content === 'string' ? figure(content) : content);
  const more = fewThenMore(body, items, (item) => h('tr', cells(item).map(cell)));
  const head = h(
    'tr',
    headings.map((heading) => h('th', heading)),
  );
  return [h('div.scrolls', h('table', h('thead', head), body)), more];
}

/** Buttons of which one is pressed. */
export function switcher<Name extends string>(
  names: readonly Name[],
  onChoose: (name: Name) => void,
): { element: HTMLElement; choose(name: Name): void } {
  const choose = (chosen: Name): void => {
    for (const [place, each] of buttons.entries()) set(each, { 'aria-pressed': names[place] === chosen });
    onChoose(chosen);
  };
  const buttons = names.map((name) => button(name, () => choose(name)));
  return { element: h('div.switcher', buttons), choose };
}

/** A line that opens on more, which is built the first time. */
export function fold(title: string, line: Child, build: () => Child): HTMLElement {
  return opensOn(h('details.fold', h('summary', h('span.label', h('b', title), h('span.rest', line)))), build);
}

export function opensOn(details: HTMLDetailsElement, build: () => Child): HTMLElement {
  details.addEventListener('toggle', () => details.append(h('div.detail', build())), { once: true });
  return details;
}
