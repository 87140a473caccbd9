import type { Results } from '../results.ts';
import type { PageData } from './page-data.ts';

/** What each tool and each rule came to, over the whole suite. */
export function totalsOf({ tests }: Results): Pick<PageData, 'tools' | 'rules'> {
  const tools = new Map<string, { name: string; calls: number; errors: number }>();
  const rules = new Map<string, { rule: string; triggered: number; violations: number; undecided: number }>();
  const add = (rule: string, triggered: number, violations = 0, undecided = 0): void => {
    const sum = rules.get(rule) ?? { rule, triggered: 0, violations: 0, undecided: 0 };
    sum.triggered += triggered;
    sum.violations += violations;
    sum.undecided += undecided;
    rules.set(rule, sum);
  };
  for (const test of tests) {
    for (const { rule, triggered } of test.search?.rules ?? []) add(rule, triggered);
    for (const { trace } of test.runs) {
      for (const each of trace.rules) add(each.rule, each.triggered, each.violations.length, each.undecided ? 1 : 0);
      for (const { name, status } of trace.toolCalls) {
        const sum = tools.get(name) ?? { name, calls: 0, errors: 0 };
        sum.calls++;
        if (status === 'error' || status === 'invalid') sum.errors++;
        tools.set(name, sum);
      }
    }
  }
  return { tools: [...tools.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), rules: [...rules.values()] };
}
