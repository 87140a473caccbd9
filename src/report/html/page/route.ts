/** Where the reader is. It lives in the address, so links, bookmarks and the Back button work. */
export interface Route {
  readonly view?: 'cases' | 'costs' | 'baseline' | 'rules' | 'compare';
  /** Places in their lists, counted from 1. */
  readonly test?: number;
  readonly run?: number;
  /** The run that is shown beside `run`. */
  readonly other?: number;
}

export function hrefOf(route: Route): string {
  return `#${new URLSearchParams(route as Record<string, string>).toString()}`;
}

export function currentRoute(): Route {
  const { view, test, run, other } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return {
    view: view as Route['view'],
    test: Number(test) || undefined,
    run: Number(run) || undefined,
    other: Number(other) || undefined,
  };
}
