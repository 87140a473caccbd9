import { harness } from 'tracespec';
import { expect, test, vi } from 'vitest';
import { ask, user } from '../http/sdk-agents.ts';
import { startProvider } from '../support/provider.ts';
import { scratchFolder, setMode } from './scratch.ts';

/** An agent that hands its question to a harness inside a harness, and gives the innermost trace. */
function nesting(provider, options, innerOptions = {}) {
  const inner = harness((question) => ask(provider, [user(question)]), innerOptions);
  const middle = harness((question) => inner.tryRun(question));
  return harness(async (question) => (await middle.run(question)).output, options);
}

test('a nested run is recorded and replayed with the run around it', async () => {
  const password = ['sk', 'abcdefghij0123456789'].join('-');
  const { folder } = scratchFolder();
  await using provider = await startProvider(async () => {
    await new Promise((resolve) => setTimeout(resolve, 30));
    return { toolCalls: [{ name: 'sign_in', args: { password } }] };
  });
  const agent = nesting(provider, { recording: folder });
  const live = (await agent.run('Hi')).output;
  vi.stubEnv('CI', 'true');
  const replayed = (await agent.run('Hi')).output;

  expect([live.source, replayed.source, provider.hits]).toEqual(['live', 'replayed', 1]);
  expect(replayed.metrics.costUsd).toBe(live.metrics.costUsd);
  expect(replayed.metrics.durationMs).toBeGreaterThanOrEqual(live.modelCalls[0].durationMs!);
  expect(() => expect(replayed).not.toHaveCalledTool('sign_in', { password })).toThrow('Cannot tell');
});

test('its miss fails the run around it, which swallowed the error', async () => {
  const { folder } = scratchFolder();
  await using provider = await startProvider([]);
  setMode('replay');
  await expect(nesting(provider, { recording: folder }).run('Hi')).rejects.toThrow('has no recording');
  expect(provider.hits).toBe(0);
});

test('it takes its steps from the script around it, unless it has its own', async () => {
  await using provider = await startProvider([]);
  const script = [{ text: 'Outer', optional: true }];
  const runs = [
    await nesting(provider, { script }).run('Hi'),
    await nesting(provider, { script }, { script: [{ text: 'Own' }] }).run('Hi'),
  ];
  expect(runs.map(({ output }) => `${output.source} ${output.messages.at(-1)!.text}`)).toEqual([
    'scripted Outer',
    'scripted Own',
  ]);
  expect(provider.hits).toBe(0);
});

test('inside a scripted run, its own recording replays but does not record', async () => {
  const { folder } = scratchFolder();
  await using provider = await startProvider([{ text: 'Recorded' }]);
  const scripted = nesting(provider, { script: [] }, { recording: folder });
  expect((await scripted.run('Hi')).output.error!.message).toContain('inside a scripted one');
  expect(provider.hits).toBe(0);

  await nesting(provider, {}, { recording: folder }).run('Hi');
  expect([(await scripted.run('Hi')).output.source, provider.hits]).toEqual(['replayed', 1]);
});

test('it sends nothing after the scripted run around it has ended', async () => {
  await using provider = await startProvider([]);
  const { promise: ended, resolve } = Promise.withResolvers();
  const inner = harness(() => ended.then(() => ask(provider)));
  let late!: Promise<any>;
  await harness(() => void (late = inner.tryRun('Hi')), { script: [{ text: 'Hi', optional: true }] }).run('Hi');
  resolve(0);
  expect([(await late).status, provider.hits]).toEqual(['failed', 0]);
});
