import { count, whole } from '../../../util/format.ts';
import { isIdle, type RuleTotal } from '../../rule-totals.ts';
import { type Child, h } from './dom.ts';
import { data } from './traces.ts';
import { badge, card, notice, table } from './widgets.ts';

/** Rules with what they found, those that need a look first. `idle` describes one that no call triggered. */
export function rulesTable(rules: readonly RuleTotal[], idle: string): Child {
  if (rules.length === 0) return h('p.quiet', 'No rule was checked.');
  const outcome = (rule: RuleTotal): HTMLElement => {
    if (rule.violations > 0) return badge('bad', count(rule.violations, 'violation'));
    if (rule.undecided > 0) return badge('warn', 'cannot tell');
    return isIdle(rule) ? badge('quiet', idle) : badge('good', 'held');
  };
  const weight = (rule: RuleTotal): number => (rule.violations > 0 ? 2 : Number(isIdle(rule) || rule.undecided > 0));
  const rows = rules.toSorted((a, b) => weight(b) - weight(a));
  return table(['Rule', 'Calls', 'Outcome'], rows, (rule) => [rule.rule, whole(rule.triggered), outcome(rule)]);
}

export function rulesView(): HTMLElement {
  const { rules, tools } = data;
  const idle = rules.filter(isIdle).length;
  const toolRows = tools.toSorted((a, b) => b.errors - a.errors || b.calls - a.calls);
  return h(
    'div.plots',
    card(
      'Rules',
      idle > 0 &&
        notice('warn', `${count(idle, 'rule')} never exercised`, h('p', 'A rule that no call triggers always passes.')),
      rulesTable(rules, 'never exercised'),
    ),
    card(
      'Tools',
      tools.length === 0
        ? h('p.quiet', 'No tool was called.')
        : table(['Tool', 'Calls', 'Errors'], toolRows, ({ name, calls, errors }) => [
            h('code', name),
            whole(calls),
            h(errors > 0 ? 'b.bad' : 'span.quiet', whole(errors)),
          ]),
    ),
  );
}
