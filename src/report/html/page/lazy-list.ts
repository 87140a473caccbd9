import { fill, h, styled } from './dom.ts';

const PAGE_ITEMS = 50;
const KEY_STEPS: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

interface LazyList {
  readonly element: HTMLElement;
  /** The item's element, built now if need be. */
  item(index: number): HTMLElement;
}

/** A list whose items are built a page at a time, as they come near the screen. `itemHeight` is a guess, in pixels. */
export function lazyList(length: number, itemHeight: number, build: (index: number) => HTMLElement): LazyList {
  const pages = Array.from({ length: Math.ceil(length / PAGE_ITEMS) }, (_, page) =>
    styled(h('div.page'), { height: itemHeight * Math.min(PAGE_ITEMS, length - page * PAGE_ITEMS) }),
  );
  const buildPage = (page: number): HTMLElement => {
    const element = pages[page]!;
    if (element.hasChildNodes()) return element;
    observer.unobserve(element);
    const first = page * PAGE_ITEMS;
    const items = Array.from({ length: Math.min(PAGE_ITEMS, length - first) }, (_, offset) => build(first + offset));
    return fill(element, items);
  };
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { isIntersecting, target } of entries) {
        if (isIntersecting) buildPage(pages.indexOf(target as HTMLDivElement));
      }
    },
    { rootMargin: '400px', scrollMargin: '400px' },
  );
  for (const page of pages) observer.observe(page);
  if (length > 0) buildPage(0);
  return {
    element: h('div', pages),
    item: (index) => buildPage(Math.floor(index / PAGE_ITEMS)).children[index % PAGE_ITEMS] as HTMLElement,
  };
}

/** Where a key press moves to in a list, if it is a key that moves. */
export function placeAfterKey(event: KeyboardEvent, from: number, length: number): number | undefined {
  const step = KEY_STEPS[event.key];
  if (step === undefined || length === 0 || event.altKey || event.ctrlKey || event.metaKey) return undefined;
  event.preventDefault();
  return Math.max(0, Math.min(length - 1, from + step));
}
