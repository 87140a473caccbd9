import type { Finding, RuleOutcome, Trace } from '../../../trace/trace.ts';
import { type Breach, labelled } from './call-detail.ts';
import { button, type Child, fill, h } from './dom.ts';
import type { Query } from './query.ts';
import type { RowList } from './row-list.ts';
import type { Breaches } from './row-view.ts';
import { rulesTable } from './rules-view.ts';
import { conversation, waterfall } from './timeline.ts';
import { longText } from './value.ts';
import { asCost, asCount, asTime, facts, fewThenMore, notice, switcher } from './widgets.ts';

const PANES = ['Waterfall', 'Conversation', 'Input and output', 'Rules'] as const;
const MISSING = { calls: 'Some calls', usage: 'Some tokens and cost', content: 'Text and values' };

/** Kept from run to run, so that runs can be read side by side. */
let pane: (typeof PANES)[number] = 'Waterfall';

export function runView(trace: Trace, query: Query): Child {
  const breaches = breachesOf(trace);
  let bars: RowList | undefined;
  const body = h('div');
  const panes = switcher(PANES, (name) => {
    pane = name;
    if (name === 'Waterfall') fill(body, (bars = waterfall(trace, breaches, query)).element);
    else if (name === 'Conversation') fill(body, conversation(trace, breaches, query));
    else fill(body, name === 'Rules' ? rulesPane(trace.rules) : valuesPane(trace));
  });
  const reveal = (call: number): void => {
    if (pane !== 'Waterfall') panes.choose('Waterfall');
    bars!.reveal(call);
  };
  panes.choose(pane);

  const { metrics, error } = trace;
  return [
    facts({
      Cost: asCost(metrics.costUsd),
      Time: asTime(metrics.durationMs),
      'Tokens in': asCount(metrics.inputTokens),
      'Tokens out': asCount(metrics.outputTokens),
      Steps: asCount(metrics.steps),
      'Tool calls': asCount(trace.toolCalls.length),
      Source: trace.source,
    }),
    // A broken rule has its own notice.
    error &&
      !(error.name === 'RuleError' && breaches.size > 0) &&
      notice(
        'bad',
        `The run ${trace.status === 'aborted' ? 'was aborted' : 'failed'}: ${error.name}`,
        longText(h('pre'), error.message),
      ),
    trace.rules.map((outcome) => ruleNotice(trace, outcome, reveal)),
    trace.gaps.map(({ missing, reason }) => notice('warn', `${MISSING[missing]} were not recorded`, h('p', reason))),
    panes.element,
    body,
  ];
}

function breachesOf({ rules }: Trace): Breaches {
  const breaches = new Map<number, Breach[]>();
  for (const { rule, violations } of rules) {
    for (const { index, reason } of violations) breaches.set(index, [...(breaches.get(index) ?? []), { rule, reason }]);
  }
  return breaches;
}

function ruleNotice(trace: Trace, outcome: RuleOutcome, reveal: (call: number) => void): Child {
  const { rule, violations, prevented = [], undecided } = outcome;
  const link = (index: number): HTMLElement =>
    button(`Call ${index + 1}, ${trace.toolCalls[index]!.name}`, () => reveal(index));
  const line = ({ index, reason, path }: Finding): HTMLElement =>
    h('p', path && ['Injected: ', path.map((place) => [link(place), ' → '])], link(index), ` ${reason}`);
  const listed = (tone: 'bad' | 'warn', title: string, found: readonly Finding[]): Child => {
    const list = h('div');
    return found.length > 0 && notice(tone, `${title}: ${rule}`, list, fewThenMore(list, found, line, 3));
  };
  return [
    listed('bad', 'Rule broken', violations),
    listed('warn', 'Prevented by the rule', prevented),
    violations.length === 0 && undecided && notice('warn', `Rule not checked: ${rule}`, h('p', undecided)),
  ];
}

function valuesPane({ input, output, metadata, tools, id, startedAt }: Trace): Child {
  return [
    h('div.columns', labelled('Input', input), labelled('Output', output), labelled('Metadata', metadata)),
    facts({
      Run: id,
      Started: startedAt !== null && new Date(startedAt).toLocaleString(),
      Tools: tools.map(({ name }) => name).join(', '),
    }),
  ];
}

function rulesPane(rules: readonly RuleOutcome[]): Child {
  const totals = rules.map(({ rule, triggered, violations, undecided }) => ({
    rule,
    triggered,
    violations: violations.length,
    undecided: Number(undecided !== undefined),
  }));
  return rulesTable(totals, 'not triggered');
}
