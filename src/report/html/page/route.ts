// The address is the one place that says what is on screen. An action changes it, and the page is drawn from it.

const FILTER_KEYS = ['search', 'status', 'tool', 'rule'] as const;
/** Names, with spaces between: the open rows, the folds that were flipped, and each press of a "Show more". */
const LIST_KEYS = ['open', 'folds', 'more'] as const;
/** `test`, `run`, `other` and `match` are places in their lists, counted from 1. */
const KEYS = ['view', ...FILTER_KEYS, 'test', 'run', 'other', 'pane', 'match', ...LIST_KEYS] as const;

type Key = (typeof KEYS)[number];
export type ListKey = (typeof LIST_KEYS)[number];
/** As written, since an address may name what the report does not have. */
export type Route = { readonly [Name in Key]?: string | undefined };
export type Destination = { readonly [Name in Key]?: string | number | undefined };

/** A browser ignores a page that changes its address more often than this for long. */
const LEAST_PAUSE_MS = 120;

export function hrefOf(to: Destination): string {
  const pairs = KEYS.flatMap((key) => (to[key] === undefined || to[key] === '' ? [] : [[key, String(to[key])]]));
  return `#${new URLSearchParams(pairs).toString()}`;
}

export const currentRoute = (): Route =>
  Object.fromEntries([...new URLSearchParams(location.hash.slice(1))].filter(([, value]) => value));

export const filtersOf = (route: Route): Route => Object.fromEntries(FILTER_KEYS.map((key) => [key, route[key]]));

/** The item that an address names by its place. */
export const itemAt = <Item>(items: readonly Item[], place: string | undefined): Item | undefined =>
  /^\d+$/.test(place ?? '') ? items[Number(place) - 1] : undefined;

export const listed = (key: ListKey): string[] => currentRoute()[key]?.split(' ') ?? [];

/** A list of the address, with `name` as its last item and without `dropped`. */
export const listWith = (key: ListKey, name: string, dropped?: string): string =>
  [...listed(key).filter((each) => each !== name && each !== dropped), name].join(' ');

let draw: () => Promise<boolean>;
let lastSeries: string | undefined;
let writtenAt = 0;

/** Adds an entry to the history. Moves of one `series` in a row, such as the letters of a word, share an entry. */
export function go(to: Destination, series?: string): void {
  const href = hrefOf(to);
  if (href !== hrefOf(currentRoute()) && (series === undefined || series !== lastSeries)) {
    const offsets = scrollers().map((each) => each.scrollTop);
    history.replaceState(offsets, '');
    history.pushState(null, '', href);
  } else history.replaceState(null, '', href);
  [lastSeries, writtenAt] = [series, performance.now()];
  void draw();
}

/** Writes into the address what is already on screen, or is about to be drawn. */
export function amend(change: Destination): void {
  const href = hrefOf({ ...currentRoute(), ...change });
  if (href !== location.hash) history.replaceState(history.state, '', href);
}

const scrollers = (): Element[] => [...document.querySelectorAll('html, .chosen')];

/** Draws the page now and whenever the address changes. `drawPage` answers false if a later change overtook it. */
export function followAddress(drawPage: () => Promise<boolean>): void {
  draw = drawPage;
  history.scrollRestoration = 'manual';
  addEventListener('popstate', ({ state }) => {
    lastSeries = undefined;
    void draw().then((isDrawn) => {
      if (isDrawn && Array.isArray(state)) scrollers().forEach((each, at) => (each.scrollTop = state[at] as number));
    });
  });
  addEventListener('click', (event) => {
    const link = (event.target as Element).closest('a');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
  });
  const paceHeldKey = (event: KeyboardEvent): void => {
    if (!event.repeat || event.key === 'Backspace' || performance.now() - writtenAt > LEAST_PAUSE_MS) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener('keydown', paceHeldKey, { capture: true });
  void draw();
}
