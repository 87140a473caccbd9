import { count } from '../../../util/format.ts';
import { type Child, h, styled } from './dom.ts';
import { histogram } from './histogram.ts';
import { tests } from './tests.ts';
import { data } from './traces.ts';
import { asCost, asTime, atLeast, card, facts, fewThenMore, type Format, link } from './widgets.ts';

export function costsView(): HTMLElement {
  return h(
    'div.plots',
    card('Cost per run', plots('costUsd', asCost, 'Costliest runs')),
    card('Time per run', plots('durationMs', asTime, 'Slowest runs')),
  );
}

function plots(key: 'costUsd' | 'durationMs', format: Format, heading: string): Child {
  const points = tests
    .flatMap((test) =>
      test.runs.flatMap((run, place) => {
        const value = run[key];
        const text = atLeast(format, key === 'costUsd' && run.isLowerBound)(value);
        return value === null ? [] : { test, run: place + 1, value, text, failed: run.verdict === 'failed' };
      }),
    )
    .sort((a, b) => b.value - a.value);
  const { total, unmeasured, isLowerBound } = data.figures[key];
  const overall = atLeast(format, isLowerBound);
  const leftOut = unmeasured > 0 && h('p.quiet', `Unknown for ${count(unmeasured, 'run')}, which no plot shows.`);
  if (points.length === 0) return leftOut || h('p.quiet', 'There are no runs.');

  const highest = points[0]!.value;
  const atRank = (percent: number): string => overall(points.at(-Math.ceil((percent * points.length) / 100))!.value);
  const bars = h('div.bars');
  const bar = ({ test, run, value, text, failed }: (typeof points)[number]): HTMLElement =>
    h(
      'div',
      link({ test: test.number, run }, test.opening ?? test.name, test.runs.length > 1 && ` (run ${run})`),
      h('span', styled(h(failed ? 'i.bad' : 'i'), { share: value / (highest || 1) })),
      h('span.amount', text),
    );
  return [
    facts({ Mean: overall(total! / points.length), Median: atRank(50), p95: atRank(95), Highest: overall(highest) }),
    histogram(points, format),
    points.some(({ failed }) => failed) && h('h4.legend', h('i.bad'), 'failed', h('i'), 'other runs'),
    leftOut,
    h('h3', heading),
    bars,
    fewThenMore(key, bars, points, bar, 10),
  ];
}
