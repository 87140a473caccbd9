// Compiled by `npm run typecheck` and never run. Unlike compat's types, it is under `noUncheckedIndexedAccess`.
import { rule, type Rule } from '../../src/index.ts';

interface Shop {
  get_order(args: { id: string }): Promise<{ total: number }>;
  refund(args: { id: string; amount: number }): Promise<void>;
}

const refunds = rule.for<Shop>().every('refund');

export const rules: Rule[] = [
  refunds.after('get_order', { where: ({ args }, { result }) => args.amount <= result.total }),
  refunds.satisfies((call) => call.args.amount <= 500),
  rule.every('refund').satisfies<{ amount: number }>((call) => call.args.amount <= 500),
];
