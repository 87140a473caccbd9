import { execFileSync } from 'node:child_process';

const ROUND_MS = 150;
const MOST_ROUNDS = 15;
const BUDGET_MS = 6000;

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** CPU milliseconds for one call, over `times` calls. */
async function time(work, times) {
  const before = process.cpuUsage();
  for (let round = 0; round < times; round++) {
    const result = work();
    if (typeof result?.then === 'function') await result;
  }
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / times;
}

/** Warms the work up, and finds how many calls fill a round. */
async function callsPerRound(work) {
  for (let times = 1; ; times *= 2) if ((await time(work, times)) * times >= ROUND_MS) return times;
}

/** Times contestants in alternating rounds, so that a change in the machine's load hits them alike. */
export async function compare({ ours, peers = {}, per = 1, ...row }) {
  const contestants = [];
  for (const work of [ours, ...Object.values(peers)]) {
    contestants.push({ work, times: await callsPerRound(work), samples: [] });
  }
  const deadline = performance.now() + BUDGET_MS;
  for (let round = 0; round < MOST_ROUNDS && (round < 3 || performance.now() < deadline); round++) {
    for (const { work, times, samples } of contestants) {
      samples.push((await time(work, times)) / per);
    }
  }
  const [own, ...others] = contestants.map(({ samples }) => median(samples));
  report({
    ...row,
    ours: own,
    peers: Object.fromEntries(Object.keys(peers).map((name, place) => [name, others[place]])),
  });
}

/** CPU milliseconds of a Node program and all its processes. Throws if it fails. */
export function timeProcess(args, cwd) {
  const command = ['-c', '"$@" >/dev/null 2>&1 && times', 'bash', process.execPath, ...args];
  const ofChildren = execFileSync('bash', command, { cwd, encoding: 'utf8' }).split('\n')[1];
  return [...ofChildren.matchAll(/(\d+)m([\d.]+)s/g)].reduce(
    (ms, [, minutes, seconds]) => ms + minutes * 60_000 + seconds * 1000,
    0,
  );
}

/** The median of what each of `{ name: fn }` returns, over alternating rounds. */
export function timeRounds(contestants, rounds = 5) {
  const samples = Array.from({ length: rounds }, () => Object.values(contestants).map((run) => run()));
  return Object.fromEntries(
    Object.keys(contestants).map((name, place) => [name, median(samples.map((round) => round[place]))]),
  );
}

const digits = (value) => Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 6 });

/** Prints one row of the table. */
export function report({ work, ours, peers = {}, goal = {}, unit = 'ms' }) {
  const show = (value) => (unit === 'ms' && value < 0.1 ? `${digits(value * 1000)} µs` : `${digits(value)} ${unit}`);
  const best = Math.min(...Object.values(peers));
  const listed = Object.entries(peers).map(([name, value]) => `${name} ${show(value)}`);
  const isShare = goal.within !== undefined || ours > best;
  const ratio = isShare ? `${digits(ours / best)}× the peer` : `${digits(best / ours)}× less`;
  const met = goal.faster ? best / ours >= goal.faster : goal.under ? ours < goal.under : ours / best <= goal.within;
  const aim = goal.faster
    ? `${goal.faster}× less`
    : goal.under
      ? `under ${show(goal.under)}`
      : goal.within && `within ${goal.within}×`;
  const cells = [
    work,
    show(ours),
    listed.join(', '),
    listed.length > 0 ? ratio : '',
    aim ? `${aim}: ${met ? 'met' : 'MISSED'}` : '',
  ];
  console.log(`| ${cells.join(' | ')} |`);
}
