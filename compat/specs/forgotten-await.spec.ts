// Run once as it is, and once with COMPAT_FORGET set, when the runner must report a failure.
import { harness } from 'tracespec';
import { expect, test } from './host.js';

const agent = harness(() => 'done');

void test('an async matcher has to be awaited', async () => {
  const assertion = expect(agent).toPassReliably('Hello', () => true);
  if (!process.env.COMPAT_FORGET) await assertion;
});
