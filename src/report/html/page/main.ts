import { baselineView } from './baseline.ts';
import { casesView } from './cases-view.ts';
import { costsView } from './costs-view.ts';
import { type Child, fill, h, redraw, set } from './dom.ts';
import { headline } from './headline.ts';
import { currentRoute, type Destination, filtersOf, followAddress, go, hrefOf } from './route.ts';
import { rulesView } from './rules-view.ts';
import { sideBySideView } from './side-by-side.ts';
import { tests as allTests } from './tests.ts';
import { testsView } from './tests-view.ts';
import { data } from './traces.ts';
import { link, notFound } from './widgets.ts';

interface Tab {
  readonly view: string | undefined;
  readonly link: HTMLAnchorElement;
  readonly build: () => Child | Promise<Child>;
}

const tab = (label: string, view: Tab['view'], build: Tab['build']): Tab => ({
  view,
  build,
  link: link({ view }, label),
});

const { comparisons } = data;
const tests = testsView();
const tabs = [
  tab('Tests', undefined, () => tests.element),
  ...(allTests.some((test) => test.cases) ? [tab('Cases', 'cases', () => casesView(allTests))] : []),
  tab('Cost and time', 'costs', costsView),
  ...(comparisons ? [tab('Baseline', 'baseline', () => baselineView(comparisons))] : []),
  tab('Rules and tools', 'rules', rulesView),
];
/** It is reached from a test or a case, and has no link of its own. */
const sideBySide = tab('Side by side', 'compare', sideBySideView);
const main = h('main');

/** The filters and the chosen run outlast a visit to another tab. */
function destinationOf(view: Tab['view']): Destination {
  const route = currentRoute();
  return { ...filtersOf(route), test: route.test, run: route.run, pane: route.pane, view };
}

let drawing = new AbortController();
let drawnView: Tab['view'];

async function draw(): Promise<boolean> {
  drawing.abort();
  const { signal } = (drawing = new AbortController());
  const { view } = currentRoute();
  set(main, { 'aria-busy': true });
  if (view !== drawnView) scrollTo(0, 0);
  drawnView = view;

  if (view === undefined) {
    if (!tests.element.isConnected) fill(main, tests.element);
    await tests.draw(signal);
  } else {
    const current = [...tabs, sideBySide].find((each) => each.view === view);
    const content = await (current?.build() ?? notFound(`This report has no tab "${view}".`));
    if (!signal.aborted) redraw(main, content);
  }
  if (signal.aborted) return false;
  for (const each of tabs) {
    set(each.link, { 'aria-current': each.view === view ? 'page' : undefined }).href = hrefOf(destinationOf(each.view));
  }
  set(main, { 'aria-busy': undefined });
  return true;
}

addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === tests.search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!tests.element.isConnected) go(destinationOf(undefined));
  tests.search.focus();
  tests.search.select();
});

const links = tabs.map((each) => each.link);
document.body.append(h('header', headline(h('nav.switcher', links))), main);
followAddress(draw);
