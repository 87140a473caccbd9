// Compiled by `npm run typecheck` and never run. Unlike compat's types, it is under `noUncheckedIndexedAccess`.
import { rule, type Rule } from '../../src/index.ts';

interface Shop {
  get_order(args: { id: string }): Promise<{ total: number }>;
  refund(args: { id: string; amount: number }): Promise<void>;
}

export const rules: Rule[] = [
  rule.every('refund').after('get_order', { where: (call, order) => call.args.amount <= order.result.total }),
  rule.every('refund').satisfies((call) => call.args.amount <= 500),
  rule
    .for<Shop>()
    .every('refund')
    .after('get_order', { where: ({ args }, { result }) => args.amount <= result.total }),
];
