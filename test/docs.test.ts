// Every `ts` block of the manual is a whole spec. This runs them all against the built package.
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { supportAgent } from '../examples/refund/agent.ts';
import { ask, say } from '../examples/refund/model.ts';
import { failureOf } from './support/traces.ts';
import { createConsumer, root } from './support/consumer.ts';

const pages = ['README.md', 'CONTRIBUTING.md', ...readdirSync(join(root, 'docs')).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith('.md'))
  .filter((page) => page.includes(process.env.DOCS_PAGE ?? ''));
const consumer = createConsumer();

test("the README's failure message is the real one", async () => {
  const script = [
    ask('get_order', { orderId: '1042' }),
    ask('issue_refund', { orderId: '1042', amount: 420 }),
    say('I have refunded your order.'),
  ];
  const run = await harness((question) => supportAgent(question)).run('Order 1042 arrived broken', { script });
  const message = failureOf(() => expect(run).toHaveCalledTool('issue_refund', { orderId: '1042', amount: 42 }));
  expect(readFileSync(join(root, 'README.md'), 'utf8')).toContain(`\n${message}\n`);
});

test('the examples in the manual pass', async () => {
  cpSync(join(root, 'examples'), consumer.path('examples'), { recursive: true });
  cpSync(join(root, 'examples/refund'), consumer.path('manual'), { recursive: true });
  for (const page of pages) {
    const blocks = [...readFileSync(join(root, page), 'utf8').matchAll(/^```ts\n(.*?)^```$/gms)];
    const name = page.replace(/^docs\/|\.md$/g, '');
    consumer.write(Object.fromEntries(blocks.map(([, code], place) => [`manual/${name}-${place + 1}.doc.ts`, code])));
  }
  consumer.write({
    'vitest.config.mjs': `export default {
      test: { include: ['manual/*.doc.ts'], setupFiles: ['tracespec/vitest'], isolate: false, maxWorkers: 1, testTimeout: 60_000 },
    };`,
  });

  const { code, output } = await consumer.run('vitest', ['run']);
  expect(output).toMatch(/Tests +\d+ passed/);
  expect(code, output).toBe(0);
});
