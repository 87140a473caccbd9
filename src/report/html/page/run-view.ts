import type { RuleOutcome, Trace } from '../../../trace/trace.ts';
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

function ruleNotice(trace: Trace, { rule, violations, undecided }: RuleOutcome, reveal: (call: number) => void): Child {
  if (violations.length === 0) return undecided && notice('warn', `Rule not checked: ${rule}`, h('p', undecided));
  const list = h('div');
  const line = ({ index, reason }: (typeof violations)[number]): HTMLElement =>
    h(
      'p',
      button(`Call ${index + 1}, ${trace.toolCalls[index]!.name}`, () => reveal(index)),
      ` ${reason}`,
    );
  return notice('bad', `Rule broken: ${rule}`, list, fewThenMore(list, violations, line, 3));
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
