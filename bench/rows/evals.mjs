// What `evaluate` adds to the runs themselves, and how many runs a verdict between two agents takes.
import { setTimeout as sleep } from 'node:timers/promises';
import OpenAI from 'openai';
import { evaluate, harness } from 'tracespec';
import { matchers } from 'tracespec/matchers';
import { fixedPairs, MIXED, worseBy } from '../../test/evals/paired-errors.mjs';
import { median, report } from '../measure.mjs';

const CASES = 10_000;
const VERDICTS = 1000;

const openai = new OpenAI({ apiKey: 'unused', baseURL: 'http://127.0.0.1:1024/v1' });
const scripted = harness(
  async (content) =>
    (await openai.chat.completions.create({ model: 'gpt-4o', messages: [{ role: 'user', content }] })).choices[0]
      .message.content,
  { script: [{ text: 'Done', usage: { inputTokens: 400, outputTokens: 30 } }] },
);
const casesOf = (length) =>
  Array.from({ length }, (_, place) => ({ id: `case ${place}`, input: `Question ${place}`, expected: 'Done' }));
const check = (run, { expected }) => run.text === expected;
const same = ({ output, expected }) => Number(output === expected);

async function bareLoop(cases) {
  const results = [];
  for (const one of cases) {
    const run = await scripted.tryRun(one.input);
    results.push({ run, passed: check(run, one), score: same({ output: run.text, expected: one.expected }) });
  }
  return results;
}
const evaluation = (cases) => evaluate(scripted, { cases, check, scorers: { same }, onProgress() {} });

/** The CPU time of the work, and the memory that its result holds. */
async function measure(work, size) {
  const cases = casesOf(size);
  // What the last measurement left to be finalised would be freed during this one, and hide a part of its memory.
  for (let round = 0; round < 3; round++) await sleep(10).then(() => gc());
  const [heap, before] = [process.memoryUsage().heapUsed, process.cpuUsage()];
  const held = [await work(cases)];
  const { user, system } = process.cpuUsage(before);
  gc();
  const mb = (process.memoryUsage().heapUsed - heap) / 2 ** 20;
  held.pop();
  return { ms: (user + system) / 1000, mb };
}

for (const work of [evaluation, bareLoop]) await measure(work, 500);
const rounds = [];
for (let round = 0; round < 3; round++) {
  rounds.push({
    ours: await measure(evaluation, CASES),
    bare: await measure(bareLoop, CASES),
    tenth: await measure(evaluation, CASES / 10),
  });
}
const of = (name, figure) => median(rounds.map((round) => round[name][figure]));
report({
  work: '10,000 scripted cases, with a check and a scorer',
  ours: of('ours', 'ms'),
  peers: { 'bare loop': of('bare', 'ms') },
  goal: { within: 1.2 },
});
report({
  work: 'Memory that their result holds',
  ours: of('ours', 'mb'),
  peers: { 'bare loop': of('bare', 'mb') },
  unit: 'MB',
});
report({
  work: 'The same, against a tenth of the cases',
  ours: of('ours', 'mb'),
  peers: { '1,000 cases': of('tenth', 'mb') },
  goal: { within: 12 },
  unit: 'MB',
});

let state = 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;

for (const [drop, faster] of [
  [0, 1.5],
  [0.1, undefined],
  [0.2, 3],
]) {
  let [runs, passed] = [0, 0];
  const agentOf = (rates) => harness((place) => random() < rates[place]);
  const [candidate, reference] = [agentOf(worseBy(MIXED, drop)), agentOf(MIXED)];
  for (let verdict = 0; verdict < VERDICTS; verdict++) {
    // The ids decide the order of the cases.
    const cases = MIXED.map((_, input) => ({ id: `${verdict}.${input}`, input }));
    const options = { cases, check: (run) => run.output, onProgress: () => runs++ };
    passed += Number((await matchers.toBeNoWorseThan(candidate, reference, options)).pass);
  }
  report({
    work: `Runs to a verdict of toBeNoWorseThan, ${drop * 100} points worse (passed ${passed} of ${VERDICTS})`,
    ours: runs / VERDICTS,
    peers: { 'fixed paired sample': 2 * fixedPairs(MIXED, 0.1) },
    goal: { faster },
    unit: 'runs',
  });
}
