// Prints the figures of bench/rows/coding-agents.mjs as JSON. Run through ../isolated.
import { mkdtempSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { harness } from 'tracespec';
import { STACKS } from './stacks.mjs';

const { median } = await import(join(process.env.COMPAT_ROOT, 'bench/measure.mjs'));
const { startProvider } = await import(join(process.env.COMPAT_ROOT, 'test/support/provider.ts'));

const ROUNDS = 15;
const MS_PER_TICK = 10;

/** Of this process, and of its children that have exited. */
function cpuMs() {
  const { user, system } = process.cpuUsage();
  const [childUser, childSystem] = readFileSync('/proc/self/stat', 'utf8').split(') ')[1].split(' ').slice(13);
  return (user + system) / 1000 + (Number(childUser) + Number(childSystem)) * MS_PER_TICK;
}

async function time(work) {
  const [cpu, start] = [cpuMs(), performance.now()];
  await work();
  const wall = performance.now() - start;
  while (process.getActiveResourcesInfo().includes('ProcessWrap')) await sleep(20);
  return { 'CPU time': cpuMs() - cpu, 'wall time': wall };
}

const rows = [];
for (const name of ['Claude Agent SDK', 'Codex SDK']) {
  const { run, shell } = STACKS[name];
  const script = [{ toolCalls: [shell('ls')] }, { text: 'Done.' }];
  await using provider = await startProvider(
    ({ conversation }) => script[Number(conversation.some(({ role }) => role === 'tool'))],
  );
  // Codex tries a WebSocket first.
  provider.server.on('upgrade', (_, socket) =>
    socket.end('HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\n\r\n'),
  );
  const cwd = mkdtempSync(join(tmpdir(), 'work-'));
  const plain = (prompt) => run(prompt, { cwd, url: provider.url });
  const agent = harness(plain, { script });
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push({ ours: await time(() => agent.run('Go')), plain: await time(() => plain('Go')) });
  }
  for (const kind of ['CPU time', 'wall time']) {
    const of = (side) => median(rounds.map((round) => round[side][kind]));
    rows.push({
      work: `A scripted run of the ${name}, ${kind}`,
      ours: of('ours'),
      peers: { 'plain server': of('plain') },
    });
  }
}
console.log(JSON.stringify(rows));
