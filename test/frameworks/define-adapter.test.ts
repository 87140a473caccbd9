import { runInNewContext } from 'node:vm';
import { defineAdapter, harness, instrument, uninstall } from 'tracespec';
import { afterEach, expect, test, vi } from 'vitest';
import { brief } from './brief.ts';

afterEach(uninstall);

/** A framework of one method, and an adapter for it. */
function toolbox(name = 'Toolbox', box = { use: async (_tool: string, body: () => unknown) => body() }) {
  const dispose = vi.fn();
  const install = vi.fn((api) => {
    api.patch(box, 'use', (scope, proceed, [tool]) =>
      scope.startToolCall({ name: tool, args: {} }).route({ params: [{}], run: proceed }),
    );
    return dispose;
  });
  const agent = () => box.use('pay', () => 'paid');
  return { box, agent, install, dispose, adapters: [defineAdapter({ name, install })] };
}

test('an adapter is installed once, and acts only in the runs that list it', async () => {
  const { agent, adapters, install } = toolbox();
  const traced = harness(agent, { adapters });
  expect((await traced.run('go', { stubs: { pay: 'stubbed' } })).output).toBe('stubbed');
  expect(brief(await traced.run('go'))).toEqual(['pay ok true']);
  expect([brief(await harness(agent).run('go')), await agent()]).toEqual([[], 'paid']);
  expect(install).toHaveBeenCalledOnce();
});

test('enable puts it in every run, until uninstall', async () => {
  const { box, agent, adapters, dispose } = toolbox();
  const { use } = box;
  adapters[0].enable();
  expect(brief(await harness(agent).run('go'))).toEqual(['pay ok true']);
  uninstall();
  expect([box.use === use, dispose.mock.calls.length, brief(await harness(agent).run('go'))]).toEqual([true, 1, []]);
  expect(brief(await harness(agent, { adapters }).run('go'))).toEqual(['pay ok true']);
});

test("an instrumented agent brings its adapters into a harness's run", async () => {
  const { agent, adapters } = toolbox();
  const run = await harness(instrument(agent, { adapters })).run('go', { stubs: { pay: 'stubbed' } });
  expect(brief(run)).toEqual(['pay ok false']);
});

test('two adapters may patch one method', async () => {
  const { box, agent, adapters } = toolbox();
  const seen = vi.fn((_scope, proceed) => proceed());
  const other = defineAdapter({ name: 'Other', install: (api) => void api.patch(box, 'use', seen) });
  expect(brief(await harness(agent, { adapters: [...adapters, other] }).run('go'))).toEqual(['pay ok true']);
  expect(seen).toHaveBeenCalledOnce();
});

test('the patch of an earlier sandbox is replaced, not wrapped', async () => {
  const { box, agent, adapters } = toolbox();
  const layer = { adapter: 'Toolbox', realm: runInNewContext('globalThis'), original: box.use };
  const stale = Object.assign(vi.fn(box.use), { [Symbol.for('tracespec.adapter.layer')]: layer });
  box.use = stale;
  expect(brief(await harness(agent, { adapters }).run('go'))).toEqual(['pay ok true']);
  expect(stale).not.toHaveBeenCalled();
});

test('each run has its own state', async () => {
  const api = defineAdapter({ name: 'Counter' }).enable();
  const counter = () => ({ count: 0 });
  const count = () => ++api.current()!.state(counter).count;
  const agent = harness(async () => [count(), await Promise.resolve().then(count)].join());
  expect((await Promise.all([agent.run('a'), agent.run('b')])).map(({ output }) => output)).toEqual(['1,2', '1,2']);
});

test('a failed install is a gap, and stops a run with stubs before its agent', async () => {
  const agent = vi.fn(() => 'done');
  const install = () => {
    throw new Error('no such class');
  };
  const traced = harness(agent, { adapters: [defineAdapter({ name: 'Broken', install })] });
  await expect(traced.run('go', { stubs: { pay: 1 } })).rejects.toThrow('the Broken adapter failed (no such class)');
  expect(agent).not.toHaveBeenCalled();
  expect((await traced.run('go')).gaps).toMatchObject([{ reason: expect.stringContaining('Broken adapter failed') }]);
});

test.each([
  [() => defineAdapter({ name: '' }), "An adapter's name must be text"],
  [() => defineAdapter({ name: 'A', instal() {} } as any), 'Did you mean "install"?'],
  [() => defineAdapter({ name: 'A', kind: 'server' as any }), "An adapter's kind must be one of"],
  [() => harness(() => 1, { adapters: [{ name: 'A' } as any] }), 'adapters must be a list of what defineAdapter makes'],
  [() => instrument(() => 1, { adapters: 'LangChain' as any }), 'adapters must be a list of what defineAdapter makes'],
])('misuse is refused: %#', (misuse, message) => expect(misuse).toThrow(message));
