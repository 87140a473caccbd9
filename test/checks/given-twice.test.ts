import { harness } from 'tracespec';
import { expect, test } from 'vitest';

test('a field given both in the pattern and beside it is misuse', async () => {
  const run = await harness((_input, { tools }) => tools.pay({ amount: 1 }), { tools: { pay: (args) => args } }).run(
    '',
  );
  const pattern = { name: 'pay', args: { amount: 2 } };
  expect(() => expect(run).toHaveCalledTool(pattern, { amount: 1 })).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: args is given both in the pattern and beside it. Give it once.]`,
  );
  expect(run).toHaveCalledTool({ name: 'pay', status: 'ok' }, { amount: 1 });
});
