import { count, whole } from '../../../util/format.ts';
import { isIdle, type RuleTotal } from '../../rule-totals.ts';
import { type Child, h } from './dom.ts';
import { marked } from './search.ts';
import { data } from './traces.ts';
import { badge, card, link, notice, table } from './widgets.ts';

/** Rules with what they found, those that need a look first. Those of the suite link to their runs. */
export function rulesTable(rules: readonly RuleTotal[], scope: 'run' | 'suite'): Child {
  if (rules.length === 0) return h('p.quiet', 'No rule was checked.');
  const toRuns = ({ rule }: RuleTotal, status: string | undefined, label: Child): Child =>
    scope === 'suite' ? link({ rule, status }, label) : label;
  const outcome = (rule: RuleTotal): Child => {
    if (rule.violations > 0) return toRuns(rule, 'violation', badge('bad', count(rule.violations, 'violation')));
    if (rule.undecided > 0) return toRuns(rule, 'undecided', badge('warn', 'cannot tell'));
    return isIdle(rule) ? badge('quiet', scope === 'run' ? 'not triggered' : 'never exercised') : badge('good', 'held');
  };
  const nameOf = (rule: RuleTotal): Child => {
    if (scope === 'run') return marked(rule.rule);
    return isIdle(rule) ? rule.rule : toRuns(rule, rule.violations > 0 ? 'violation' : undefined, rule.rule);
  };
  const weight = (rule: RuleTotal): number => (rule.violations > 0 ? 2 : Number(isIdle(rule) || rule.undecided > 0));
  const rows = rules.toSorted((a, b) => weight(b) - weight(a));
  return table('rules', ['Rule', 'Calls', 'Outcome'], rows, (rule) => [
    nameOf(rule),
    whole(rule.triggered),
    outcome(rule),
  ]);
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
      rulesTable(rules, 'suite'),
    ),
    card(
      'Tools',
      tools.length === 0
        ? h('p.quiet', 'No tool was called.')
        : table('tools', ['Tool', 'Calls', 'Errors'], toolRows, ({ name, calls, errors }) => [
            link({ tool: name }, h('code', name)),
            whole(calls),
            errors > 0
              ? link({ tool: name, status: 'error' }, badge('bad', count(errors, 'error')))
              : h('span.quiet', '0'),
          ]),
    ),
  );
}
