// One run in a process of its own, which prints its CPU time without the imports, and its peak memory.
import OpenAI from 'openai';
import { createTools, runAgent, WORKLOADS } from './workloads.mjs';

const [name, mode, port, folder] = process.argv.slice(2);
const workload = WORKLOADS[name];
const tools = createTools();
const TASK = 'Fix the bug in src/file0.ts';

function agent(task, given) {
  const client = new OpenAI({ apiKey: 'unused', baseURL: `http://127.0.0.1:${port}/v1`, maxRetries: 0 });
  return runAgent(client, workload, task, given);
}
const bare = () => agent(TASK, tools);

async function harnessed(options) {
  const { harness } = await import('tracespec');
  return async () => {
    const run = await harness((task, context) => agent(task, context.tools), { tools, ...options }).run(TASK);
    if (run.toolCalls.length !== workload.turns) throw new Error(`The trace has ${run.toolCalls.length} calls.`);
  };
}

function recorded() {
  process.env.TRACESPEC_MODE = mode;
  return harnessed({ recording: folder });
}

const peers = () => import('../peers/long-run.mjs');

const work = await {
  bare: () => bare,
  capture: harnessed,
  record: recorded,
  replay: recorded,
  openinference: async () => (await peers()).withOpenInference(OpenAI, bare),
  'nock-record': async () => (await peers()).withNock('update', folder, bare),
  'nock-replay': async () => (await peers()).withNock('lockdown', folder, bare),
}[mode]();

const before = process.cpuUsage();
await work();
const { user, system } = process.cpuUsage(before);
console.log(JSON.stringify({ ms: (user + system) / 1000, mb: process.resourceUsage().maxRSS / 1024 }));
