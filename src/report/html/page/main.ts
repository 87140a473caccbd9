import { baselineView } from './baseline.ts';
import { casesView } from './cases-view.ts';
import { costsView } from './costs-view.ts';
import { fill, h, set } from './dom.ts';
import { headline } from './headline.ts';
import { currentRoute, hrefOf, type Route } from './route.ts';
import { rulesView } from './rules-view.ts';
import { sideBySideView } from './side-by-side.ts';
import { tests as allTests } from './tests.ts';
import { testsView } from './tests-view.ts';
import { data } from './traces.ts';
import { link } from './widgets.ts';

interface Tab {
  readonly view: Route['view'];
  readonly link: HTMLElement;
  readonly build: () => HTMLElement;
}

const tab = (label: string, view: Route['view'], build: () => HTMLElement): Tab => ({
  view,
  build,
  link: link(hrefOf(view ? { view } : {}), label),
});

const { comparisons } = data;
const tests = testsView();
const home = tab('Tests', undefined, () => tests.element);
const tabs = [
  home,
  ...(allTests.some((test) => test.cases) ? [tab('Cases', 'cases', () => casesView(allTests))] : []),
  tab('Cost and time', 'costs', costsView),
  ...(comparisons ? [tab('Baseline', 'baseline', () => baselineView(comparisons))] : []),
  tab('Rules and tools', 'rules', rulesView),
];
/** It is reached from a test or a case, and has no link of its own. */
const sideBySide = tab('Side by side', 'compare', sideBySideView);
const main = h('main');

function follow(): void {
  const route = currentRoute();
  const current = [...tabs, sideBySide].find(({ view }) => view === route.view) ?? home;
  for (const each of tabs) set(each.link, { 'aria-current': each === current ? 'page' : undefined });
  if (!(current === home && tests.element.isConnected)) fill(main, current.build());
  if (current === home) tests.follow();
}

addEventListener('hashchange', follow);
addEventListener('keydown', (event) => {
  if (event.key !== '/' || event.target === tests.search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (!tests.element.isConnected) {
    history.pushState(null, '', hrefOf({}));
    follow();
  }
  tests.search.focus();
});

const links = tabs.map((each) => each.link);
document.body.append(h('header', headline(h('nav.switcher', links))), main);
follow();
