import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';

/** Each agent loads its framework inside the run, so after the hooks are in place, and has a tool that throws. */
const agents = (load) => `
const fails = () => Promise.reject(new Error('no funds'));
const agents = {
  async openAiAgents() {
    const [{ Agent, Runner, setDefaultOpenAIKey, tool }, { z }] = [${load}('@openai/agents'), ${load}('zod')];
    setDefaultOpenAIKey('none');
    const pay = tool({ name: 'pay', description: '', parameters: z.object({}), execute: fails });
    await new Runner().run(new Agent({ name: 'a', tools: [pay] }), 'go');
  },
  async langChain() {
    const [{ createAgent, tool }, { ChatOpenAI }] = [${load}('langchain'), ${load}('@langchain/openai')];
    const model = new ChatOpenAI({ model: 'gpt-4o', apiKey: 'none', maxConcurrency: 1 });
    const pay = tool(fails, { name: 'pay', schema: { type: 'object', properties: {} } });
    await createAgent({ model, tools: [pay] }).invoke({ messages: 'go' });
  },
};
async function errorsSeen(names) {
  const { harness } = ${load}('tracespec');
  const script = [{ toolCalls: [{ name: 'pay', args: {} }] }, { text: 'Done' }];
  const seen = [];
  for (const name of names) {
    const { toolCalls, modelCalls, gaps } = await harness(agents[name], { script }).run('go');
    seen.push([name, ...toolCalls.map((call) => call.error?.message), modelCalls.length, ...gaps.map((gap) => gap.reason)].join());
  }
  return seen;
}`;

const SEEN = ['openAiAgents,no funds,2', 'langChain,no funds,2'];
const env = { OPENAI_AGENTS_DISABLE_TRACING: '1' };
const inJest = (name) => `${agents('require')}
test('sees the error', async () => expect(await errorsSeen(['${name}'])).toEqual(['${name},no funds,2']), 60000);`;

const consumer = createConsumer({
  'late.cjs': `${agents('require')}\nerrorsSeen(Object.keys(agents)).then((seen) => console.log(seen.join('\\n')));`,
  'late.mjs': `${agents('await import')}\nconsole.log((await errorsSeen(Object.keys(agents))).join('\\n'));`,
  'first.test.cjs': inJest('openAiAgents'),
  'second.test.cjs': inJest('openAiAgents'),
});

test.concurrent.for(['late.cjs', 'late.mjs'])('a framework that is loaded inside the run: %s', async (file) => {
  expect((await consumer.run('node', [file], env)).output.trim().split('\n')).toEqual(SEEN);
});

test.concurrent("two Jest sandboxes in one process, which share Node's emitter", async () => {
  const config = JSON.stringify({ testMatch: ['**/*.test.cjs'], transform: {} });
  expect((await consumer.run('jest', ['--runInBand', '--config', config], env)).output).toMatch(
    /Tests: +2 passed, 2 total/,
  );
});
