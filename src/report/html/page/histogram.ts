import { count } from '../../../util/format.ts';
import { type Child, h, set, styled } from './dom.ts';
import type { Format } from './widgets.ts';

const ABOUT_BINS = 24;

export interface Point {
  readonly value: number;
  readonly failed: boolean;
}

/** How many runs fall in each range of a measure, with those that failed stacked on the rest. */
export function histogram(points: readonly Point[], format: Format): Child {
  const highest = points.reduce((most, { value }) => Math.max(most, value), 0);
  const width = roundUp(highest / ABOUT_BINS || 1);
  const bins = Array.from({ length: Math.floor(highest / width) + 1 }, () => ({ all: 0, failed: 0 }));
  for (const { value, failed } of points) {
    const bin = bins[Math.max(0, Math.floor(value / width))]!;
    bin.all++;
    if (failed) bin.failed++;
  }
  const tallest = Math.max(...bins.map(({ all }) => all));
  const columns = bins.map(({ all, failed }, place) => {
    const range = `${format(place * width)} to ${format((place + 1) * width)}`;
    const label = `${range}: ${count(all, 'run')}${failed > 0 ? `, ${failed} failed` : ''}`;
    const parts = [
      failed > 0 && styled(h('i.bad'), { share: failed / tallest }),
      all > failed && styled(h('i'), { share: (all - failed) / tallest }),
    ];
    return set(h('div', parts), all > 0 ? { title: label, role: 'img', 'aria-label': label } : {});
  });
  const ticks = [0, 0.5, 1].map((share) => h('span', share === 0 ? '0' : format(share * bins.length * width)));
  return h('div.histogram', h('h4', count(tallest, 'run')), h('div.bins', columns), h('h4.scale', ticks));
}

/** The next of 1, 2 or 5 times a power of ten. */
function roundUp(amount: number): number {
  const power = 10 ** Math.floor(Math.log10(amount));
  return power * ([1, 2, 5].find((step) => step * power >= amount) ?? 10);
}
