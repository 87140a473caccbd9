import { whole } from '../../../util/format.ts';
import { isIdle } from '../../rule-totals.ts';
import { h, set } from './dom.ts';
import { matching, STATUSES } from './matches.ts';
import type { Route } from './route.ts';
import { LONGEST_SEARCH } from './search.ts';
import { data } from './traces.ts';

interface Filters {
  readonly element: HTMLElement;
  readonly search: HTMLInputElement;
  /** Sets the controls to what the address says. */
  show(route: Route): void;
}

type Choice = readonly [value: string, label: string, isOffered: boolean];

/** The controls hold no state of their own: each tells `onChange` of its part of the address. */
export function filters(onChange: (change: Route) => void): Filters {
  const search = set(h('input'), {
    type: 'search',
    'aria-label': 'Search',
    placeholder: 'Search names, messages and calls ( / )',
    maxlength: LONGEST_SEARCH,
    autocomplete: 'off',
  });
  search.addEventListener('input', () => onChange({ search: search.value }));

  const picker = (key: 'status' | 'tool' | 'rule', label: string, choices: readonly Choice[]) => {
    const options = choices.map(([value, text]) => Object.assign(h('option', text), { value }));
    const select = set(h('select', Object.assign(h('option', `Any ${key}`), { value: '' }), options), {
      'aria-label': label,
      autocomplete: 'off',
    });
    select.addEventListener('change', () => onChange({ [key]: select.value }));
    const show = (route: Route): void => {
      options.forEach((option, at) => (option.hidden = !choices[at]![2] && choices[at]![0] !== route[key]));
      select.selectedIndex = choices.findIndex(([value]) => value === route[key]) + 1;
    };
    return { select, show };
  };
  const statuses = Array.from(STATUSES, ([status, { label }]): Choice => {
    const amount = matching({ status }).length;
    return [status!, `${label} (${whole(amount)})`, amount > 0];
  });
  const tools = data.tools.map(({ name }): Choice => [name, name, true]);
  const rules = data.rules.map((total): Choice => [total.rule, total.rule, !isIdle(total)]);
  const pickers = [
    picker('status', 'Status', statuses),
    picker('tool', 'Tool', tools),
    ...(rules.length > 0 ? [picker('rule', 'Rule', rules)] : []),
  ];

  const selects = pickers.map(({ select }) => select);
  return {
    element: set(h('div.filters', search, selects), { role: 'search' }),
    search,
    show(route) {
      // Setting the same value would move the caret.
      if (search.value !== (route.search ?? '')) search.value = route.search ?? '';
      for (const each of pickers) each.show(route);
    },
  };
}
