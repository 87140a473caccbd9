import { whole } from '../../../util/format.ts';
import type { PageRun } from '../page-data.ts';
import { button, h, set } from './dom.ts';
import type { Hit } from './hits.ts';
import { firstRunOf, type Match } from './matches.ts';
import { currentRoute, type Destination, filtersOf, go, itemAt, listWith } from './route.ts';
import { placeOfRun, type Test } from './tests.ts';

export type Direction = 1 | -1;

/** A test, and the run of it that is on screen. */
export interface Selection {
  readonly test: Test;
  readonly run: PageRun | undefined;
}

export interface Stepper {
  readonly element: HTMLElement;
  step(by: Direction): void;
}

/** The part of an address that opens one of a run's hits, and closes the one before. */
export function atHit(hits: readonly Hit[], place: number): Destination {
  const { pane = 'waterfall', match } = currentRoute();
  const { name, panes } = hits[place]!;
  const chosen = panes.find((each) => each === pane) ?? panes[0] ?? pane;
  return {
    match: place + 1,
    pane: chosen === 'waterfall' ? undefined : chosen,
    open: listWith('open', name, itemAt(hits, match)?.name),
  };
}

/** Steps through a run's hits and on to the next run's, which `enter` opens at its first or last. */
export function stepper(
  matches: readonly Match[],
  { test, run }: Selection,
  hits: readonly Hit[],
  enter: (to: Destination, by: Direction) => void,
): Stepper {
  const stops = matches.flatMap((match) =>
    (match.stops.length > 0 ? match.stops : [firstRunOf(match)]).map((each) => ({ test: match.test, run: each })),
  );
  const stop = stops.findIndex((each) => each.test === test && each.run === run);
  const hit = hits.indexOf(itemAt(hits, currentRoute().match)!);

  const step = (by: Direction): void => {
    const route = currentRoute();
    if (hits[hit + by]) return go({ ...route, ...atHit(hits, hit + by) }, 'step');
    const next = stops.at((stop < 0 ? Math.min(by, 0) : stop + by) % stops.length);
    if (!next) return;
    const place = next.run && placeOfRun(next.test, next.run);
    enter({ ...filtersOf(route), pane: route.pane, test: next.test.number, run: place }, by);
  };
  const among = (place: number, all: number): string => `${place < 0 ? '–' : whole(place + 1)} of ${whole(all)}`;
  const inRun = `Match ${among(hit, hits.length)}`;
  const tally = stop < 0 ? inRun : `${inRun} · ${among(stop, stops.length)} runs`;
  const stepButton = (label: string, by: Direction): HTMLElement =>
    set(
      button(label, () => step(by)),
      { id: `step-${label}`, 'aria-label': `${label} match` },
    );
  return {
    step,
    element: h(
      'p.stepper',
      stepButton('Previous', -1),
      stepButton('Next', 1),
      set(h('span', h('b', run && `Run ${placeOfRun(test, run)} of `, test.name), h('small', tally)), {
        role: 'status',
      }),
    ),
  };
}
