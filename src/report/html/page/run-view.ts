import type { Finding, RuleOutcome, Trace } from '../../../trace/trace.ts';
import type { PageRun } from '../page-data.ts';
import { labelled } from './call-detail.ts';
import { button, type Child, h, part, set } from './dom.ts';
import { breachesOf, type Hit, type NamedRow, namedRows, type Pane, panesOf } from './hits.ts';
import { currentRoute, go, itemAt, listWith } from './route.ts';
import type { RowList } from './row-list.ts';
import type { RunContext } from './row-view.ts';
import { rulesTable } from './rules-view.ts';
import { marked } from './search.ts';
import { conversation, waterfall } from './timeline.ts';
import { longText } from './value.ts';
import { asCost, asCount, asTime, atLeast, facts, fewThenMore, notice } from './widgets.ts';

const PANES: Record<Pane, string> = {
  waterfall: 'Waterfall',
  conversation: 'Conversation',
  values: 'Input and output',
  rules: 'Rules',
};
const MISSING = {
  calls: 'Some calls were not recorded',
  usage: 'Some tokens and cost were not recorded',
  content: 'Text and values are missing',
};

export const isPane = (name: string): name is Pane => Object.hasOwn(PANES, name);

interface RunView {
  readonly content: Child;
  /** A row of the pane on screen. */
  readonly row: RowList['row'];
}

export function runView(trace: Trace, { isLowerBound }: PageRun, hits: readonly Hit[]): RunView {
  const route = currentRoute();
  const pane = (route.pane ?? 'waterfall') as Pane;
  const context: RunContext = {
    breaches: breachesOf(trace),
    isLowerBound,
    hits: new Set(hits.map(({ name }) => name)),
    currentHit: itemAt(hits, route.match)?.name,
  };
  const allRows = namedRows(trace);
  const rows = allRows.filter((row) => panesOf(row).includes(pane));
  const list =
    pane === 'waterfall' ? waterfall(trace, rows, context) : pane === 'conversation' && conversation(rows, context);

  const { metrics, error, gaps } = trace;
  const lacksCalls = gaps.some(({ missing }) => missing === 'calls');
  const notices = part(
    'notices',
    // A broken rule has its own notice.
    error &&
      !(error.name === 'RuleError' && context.breaches.size > 0) &&
      notice(
        'bad',
        [`The run ${trace.status === 'aborted' ? 'was aborted' : 'failed'}: `, marked(error.name)],
        longText('error', h('pre'), error.message),
      ),
    trace.rules.map((outcome, place) => ruleNotice(`rule${place + 1}`, outcome, trace, allRows)),
    gaps.map(({ missing, reason }) => notice('warn', MISSING[missing], h('p', marked(reason)))),
  );
  const content = [
    facts({
      Cost: atLeast(asCost, isLowerBound)(metrics.costUsd),
      Time: asTime(metrics.durationMs),
      'Tokens in': atLeast(asCount, isLowerBound)(metrics.inputTokens),
      'Tokens out': atLeast(asCount, isLowerBound)(metrics.outputTokens),
      Steps: atLeast(asCount, lacksCalls)(metrics.steps),
      'Tool calls': atLeast(asCount, lacksCalls)(trace.toolCalls.length),
      Source: trace.source,
    }),
    notices.hasChildNodes() && notices,
    paneSwitcher(pane),
    list ? list.element : pane === 'rules' ? rulesPane(trace.rules) : valuesPane(trace),
  ];
  return { content, row: (name) => (list ? list.row(name) : undefined) };
}

function paneSwitcher(chosen: Pane): HTMLElement {
  const buttons = Object.entries(PANES).map(([name, label]) => {
    const pane = name === 'waterfall' ? undefined : name;
    const choose = (): void => go({ ...currentRoute(), pane, match: undefined, open: undefined });
    return set(button(label, choose), { id: `pane-${name}`, 'aria-pressed': name === chosen });
  });
  return h('div.switcher', buttons);
}

function ruleNotice(name: string, outcome: RuleOutcome, trace: Trace, rows: readonly NamedRow[]): Child {
  const { rule, violations, prevented = [], undecided } = outcome;
  const link = (index: number): HTMLElement =>
    button(`Call ${index + 1}, ${trace.toolCalls[index]!.name}`, () => {
      const row = rows.find((each) => each.kind === 'call' && each.index === index)!;
      go({ ...currentRoute(), pane: undefined, open: listWith('open', row.name) });
    });
  const line = ({ index, reason, path }: Finding): HTMLElement =>
    h('p', path && ['Injected: ', path.map((place) => [link(place), ' → '])], link(index), ' ', marked(reason));
  const listed = (tone: 'bad' | 'warn', title: string, found: readonly Finding[]): Child => {
    const list = h('div');
    return (
      found.length > 0 &&
      notice(tone, [`${title}: `, marked(rule)], list, fewThenMore(`${name}.${tone}`, list, found, line, 3))
    );
  };
  return [
    listed('bad', 'Rule broken', violations),
    listed('warn', 'Prevented by the rule', prevented),
    violations.length === 0 &&
      undecided &&
      notice('warn', ['Rule not checked: ', marked(rule)], h('p', marked(undecided))),
  ];
}

function valuesPane({ input, output, metadata, tools, id, startedAt }: Trace): Child {
  const value = (name: string, label: string, shown: unknown): Child => part(name, labelled(name, label, shown));
  const about = facts({
    Run: marked(id),
    Started: startedAt !== null && new Date(startedAt).toLocaleString(),
    Tools: tools.length > 0 && marked(tools.map(({ name }) => name).join(', ')),
  });
  return [
    h('div.columns', [
      value('input', 'Input', input),
      value('output', 'Output', output),
      value('metadata', 'Metadata', metadata),
    ]),
    part('about', about),
  ];
}

function rulesPane(rules: readonly RuleOutcome[]): Child {
  const totals = rules.map(({ rule, triggered, violations, undecided }) => ({
    rule,
    triggered,
    violations: violations.length,
    undecided: Number(undecided !== undefined),
  }));
  return part('rules', rulesTable(totals, 'run'));
}
