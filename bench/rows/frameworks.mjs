// What capture adds to each framework's own loop: five tool calls and six requests to a model on loopback.
// Hooks stay in place after a first run, so the bare loop has a process of its own, and the model is in a third.
// The goal is for the whole loop by the clock, the model's answers included. The agent's own CPU time is given as well.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { plan, startPlannedModel } from 'tracespec/conformance';
import { median, report } from '../measure.mjs';

const DRIVERS = {
  'AI SDK': ['ai-sdk', 'create'],
  'OpenAI Agents': ['openai-agents', 'create'],
  LangChain: ['langchain', 'langChain'],
  LangGraph: ['langchain', 'langGraph'],
  Mastra: ['mastra', 'create'],
  'MCP v2 and the openai client': ['mcp', 'mcpV2'],
};
/** Until the compiler has settled. Its threads would otherwise count as capture. */
const WARM_UP_MS = 10_000;
const ROUND_MS = 250;
const ROUNDS = 15;

async function contestant(framework, url, mode) {
  const [file, name] = DRIVERS[framework];
  const create = (await import(`../../test/frameworks/drivers/${file}.ts`))[name];
  const ask = await create({ url, bodies: { lookup: async ({ id }) => ({ found: id }), explode() {}, refund() {} } });
  const prompt = plan(...[1, 2, 3, 4, 5].map((id) => [{ name: 'lookup', args: { id } }]));
  const agent = (await import('tracespec')).harness(ask);
  async function traced() {
    const run = await agent.run(prompt);
    if (run.toolCalls.length !== 5 || run.modelCalls.length !== 6) throw new Error(`${framework} was not captured`);
  }
  const loop = mode === 'traced' ? traced : () => ask(prompt);

  process.on('message', async (ms) => {
    const [before, start] = [process.cpuUsage(), performance.now()];
    let loops = 0;
    for (; performance.now() < start + ms; loops++) await loop();
    const { user, system } = process.cpuUsage(before);
    process.send({ clock: (performance.now() - start) / loops, cpu: (user + system) / 1000 / loops });
  });
  process.on('disconnect', () => process.exit()).send('ready');
}

async function measure(framework, url) {
  const env = { ...process.env, OPENAI_AGENTS_DISABLE_TRACING: '1', MASTRA_TELEMETRY_DISABLED: '1' };
  const workers = ['traced', 'bare'].map((mode) => fork(import.meta.filename, [framework, url, mode], { env }));
  for (const worker of workers) worker.on('exit', (code) => code && process.exit(code));
  await Promise.all(workers.map((worker) => once(worker, 'message')));
  const time = async (worker, ms) => (worker.send(ms), (await once(worker, 'message'))[0]);
  await Promise.all(workers.map((worker) => time(worker, WARM_UP_MS)));

  const samples = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, worker] of workers.entries()) samples[index].push(await time(worker, ROUND_MS));
  }
  for (const worker of workers) worker.disconnect();
  const row = (kind) => {
    const [ours, uncaptured] = samples.map((rounds) => median(rounds.map((round) => round[kind])));
    return { ours, peers: { uncaptured } };
  };
  report({ work: `A five-call loop of ${framework}, by the clock`, ...row('clock'), goal: { within: 1.1 } });
  report({ work: "The same, in CPU time of the agent's process alone", ...row('cpu') });
}

if (process.send) {
  await contestant(...process.argv.slice(2));
} else {
  const server = await startPlannedModel();
  for (const framework of Object.keys(DRIVERS)) await measure(framework, `${server.url}/v1`);
  await server.close();
}
