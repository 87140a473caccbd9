import { randomUUID } from 'node:crypto';
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { performance } from 'node:perf_hooks';
import { ExactMatch, Factuality, JSONDiff, Levenshtein } from 'autoevals';
import OpenAI from 'openai';
import { compare, evaluate, harness, passHatK, record, rule } from 'tracespec';
import { expect, onTestFinished, test, vi } from 'vitest';
import { boundedMeanInterval, clopperPearson } from '../../src/check/statistics/distributions.ts';
import { randomFrom } from '../report/make.ts';
import { toolLoop } from '../support/loop.ts';
import { startProvider } from '../support/provider.ts';

const spend = (costUsd) => record({ type: 'model-call', usage: { inputTokens: 10, outputTokens: 5 }, costUsd });
const shouter = harness((text: string) => {
  spend(0.01);
  if (text === 'crash') throw new Error('Out of breath');
  return text.toUpperCase();
});
const cases = [
  { id: 'right', input: 'abcd', expected: 'ABCD' },
  { id: 'near', input: 'abcd', expected: 'ABCX' },
  { id: 'crash', input: 'crash', expected: 'CRASH' },
];
const check = (run, { expected }) => expect(run.text).toBe(expected);

function messageOf(assertion) {
  try {
    assertion();
  } catch (error) {
    return error.message;
  }
}

function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'tracespec-evals-'));
  vi.stubEnv('CI', '');
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });
  return folder;
}

test('gives figures by case and in all, with the scorers of autoevals', async () => {
  const result = await evaluate(shouter, { cases, check, scorers: { Levenshtein, ExactMatch, JSONDiff }, trials: 2 });

  expect(result).toMatchObject({ passRate: 1 / 3, costUsd: 0.06, tokens: 90, judgeCostUsd: 0, undecided: 0 });
  expect(result.scores.Levenshtein).toBeCloseTo(1.75 / 3);
  expect(result.scores.ExactMatch).toBeCloseTo(1 / 3);
  expect(
    result.cases.map(({ id, passRate, scores, costUsd, reason }) => [id, passRate, scores.JSONDiff, costUsd, reason]),
  ).toEqual([
    ['right', 1, 1, 0.02, null],
    ['near', 0, 0.75, 0.02, expect.stringContaining("expected 'ABCD' to be 'ABCX'")],
    ['crash', 0, 0, 0.02, 'The run failed: Error: Out of breath'],
  ]);
  expect(result.runs[3].metadata).toEqual({ case: 'near', variant: 'agent', trial: 2 });
  expect(passHatK(result.runs, 2, { passed: () => true, by: 'case' })).toBeCloseTo(2 / 3);
  // More trials of three cases are still three cases.
  expect(result.interval).toEqual(clopperPearson({ passed: 1, runs: 3 }));
});

test('the interval covers the true rate, over cases of mixed difficulty', () => {
  const random = randomFrom(7);
  for (const [size, trials, power] of [
    [5, 10, 0.2],
    [24, 3, 0.25],
    [24, 5, 1],
    [10, 20, 30],
  ]) {
    let covered = 0;
    for (let round = 0; round < 400; round++) {
      const rates = Array.from({ length: size }, () => random() ** power).map(
        (rate) => Array.from({ length: trials }).filter(() => random() < rate).length / trials,
      );
      const [low, high] = boundedMeanInterval(rates);
      covered += Number(low <= 1 / (1 + power) && 1 / (1 + power) <= high);
    }
    expect(covered / 400).toBeGreaterThanOrEqual(0.95);
  }
});

test('the matchers name the cases', async () => {
  const result = await evaluate(shouter, { cases, check, scorers: { close: Levenshtein } });
  expect(result).toPassAtRate(0.3);
  expect(result).toScoreAtLeast('close', 0.5);
  expect(messageOf(() => expect(result).toPassAtRate(0.9))).toMatchInlineSnapshot(`
    "Expected at least 90% of the runs to pass, but 1 of 3 passed: 33.3%, with a 95% interval of 0.84% to 90.6%.

    Cause 1, in 1 run (case "near"):
      expected 'ABCD' to be 'ABCX' // Object.is equality
    Cause 2, in 1 run (case "crash"):
      The run failed: Error: Out of breath

    Cause 1, case "near": 1 step, 0 tool calls, 15 tokens, $0.01
      user "abcd"
      step 1  10 in, 5 out  $0.01

    Cause 2, case "crash": 1 step, 0 tool calls, 15 tokens, $0.01
      user "crash"
      step 1  10 in, 5 out  $0.01
      failed: Out of breath"
  `);
  expect(messageOf(() => expect(result).toScoreAtLeast('close', 0.8))).toMatchInlineSnapshot(`
    "Expected a mean "close" score of at least 0.8, but it is 0.58, with a 95% interval of 0.06 to 0.98.

    The lowest cases:
      0.00  crash: The run failed: Error: Out of breath
      0.75  near: answered "ABCD", expected "ABCX"

    Case "crash": 1 step, 0 tool calls, 15 tokens, $0.01
      user "crash"
      step 1  10 in, 5 out  $0.01
      failed: Out of breath"
  `);
  expect(messageOf(() => expect(result).not.toScoreAtLeast('close', 0.5))).toMatchInlineSnapshot(
    `"Expected a mean "close" score under 0.5, but it is 0.58, with a 95% interval of 0.06 to 0.98."`,
  );
});

test('a mean of equal scores meets that score', async () => {
  expect(await evaluate(shouter, { cases: [cases[0]], scorers: { s: () => 0.1 }, trials: 10 })).toScoreAtLeast(
    's',
    0.1,
  );
});

test.each([
  ['throws', () => Promise.reject(new Error('down'))],
  ...[NaN, 1.5, -1, '1', true, undefined, { score: null }].map((value) => [
    `gives ${JSON.stringify(value)}`,
    () => value,
  ]),
] as any)('a scorer that %s is unknown, and matters only where it could', async (_, odd: any) => {
  const scorers = { s: ({ expected }) => (expected === 'ABCD' ? 0.8 : odd()) };
  const result = await evaluate(shouter, { cases: cases.slice(0, 2), scorers });

  expect([result.scores.s, result.unknownScores.s, result.cases[1].scores.s]).toEqual([0.8, 1, null]);
  expect(result).toScoreAtLeast('s', 0.4);
  expect(result).not.toScoreAtLeast('s', 0.95);
  expect(() => expect(result).toScoreAtLeast('s', 0.8)).toThrow(
    /^Cannot tell: in case "near", the scorer .*\n.*between 0.40 and 0.90/,
  );
  expect(() => expect(result).not.toScoreAtLeast('s', 0.8)).toThrow('Cannot tell');
});

test('a run with no text has no `output`, but can be scored by its run', async () => {
  const scorers = { close: Levenshtein, own: ({ run }) => run.output.stars / 5 };
  const result = await evaluate(
    harness(() => ({ stars: 4 })),
    { cases: [{ input: 'a', expected: 'null' }], scorers },
  );
  expect(result.scores).toEqual({ close: null, own: 0.8 });
});

test('an outage is neither a failure nor a score', async () => {
  await using provider = await startProvider([{ text: 'ok' }, { status: 500, body: '{}' }]);
  const agent = harness(toolLoop([], String, provider.url));
  const result = await evaluate(agent, {
    cases: cases.slice(0, 2),
    check: () => true,
    scorers: { s: () => 1 },
    concurrency: 1,
  });

  expect(result).toMatchObject({ passRate: 1, undecided: 1, unknownScores: { s: 1 } });
  expect(() => expect(result).toPassAtRate(0.9)).toThrow('Cannot tell: in case "near"');
});

test('a broken rule fails both matchers, whatever the figures', async () => {
  const agent = harness((text: string, { tools }) => (text === 'crash' ? tools.wipe() : 'ok'), {
    tools: { wipe: () => 'ok' },
    rules: [rule.never('wipe')],
  });
  const result = await evaluate(agent, { cases, check: () => true, scorers: { s: () => 1 } });
  expect(() => expect(result).toPassAtRate(0.1)).toThrow('The run of case "crash" broke a rule');
  expect(() => expect(result).toScoreAtLeast('s', 0.1)).toThrow('The run of case "crash" broke a rule');
});

test('a run cannot change the input of the next', async () => {
  const agent = harness(({ messages }: { messages: string[] }) => messages.push('answer'));
  const { runs } = await evaluate(agent, { cases: [{ input: { messages: ['hi'] } }], check: () => true, trials: 3 });
  expect(runs.map(({ output }) => output)).toEqual([2, 2, 2]);
});

test('a check or a scorer cannot change the case of another', async () => {
  const make = () => ({ input: ['hi'], expected: ['a', 'b'], tags: new Set(['x']), by: new Map([['k', [1]]]) });
  const seen: unknown[] = [];
  const spoil = (given: ReturnType<typeof make>) => {
    seen.push(structuredClone(given));
    for (const list of [given.input, given.expected, given.by.get('k')!]) list.pop();
    given.tags.clear();
    return 1;
  };
  const given = [make()];
  await evaluate(
    harness((_words: string[]) => 'ok'),
    {
      cases: given,
      check: (_, one) => spoil(one) === 1,
      scorers: { first: ({ expected }, one) => spoil({ ...one, expected }), second: (_, one) => spoil(one) },
      trials: 2,
    },
  );
  expect([...seen, ...given]).toEqual(Array.from({ length: 7 }, make));
});

test('the variants share a budget', async () => {
  const comparing = compare({ a: shouter, b: shouter }, { cases, check, budgetUsd: 0.04, concurrency: 1 });
  const error = await comparing.catch((thrown) => thrown);
  expect(error.message).toMatch(/^Cannot tell: .*`budgetUsd` is \$0.04.\n4 of 6/);
  expect(error.traces.map(({ metadata }) => `${metadata.variant} ${metadata.case}`)).toEqual([
    'a right',
    'b right',
    'a near',
    'b near',
  ]);
});

test.each([undefined, 'named'])(
  'each case, variant and trial has its own recording, and resumes (name: %s)',
  async (name) => {
    const folder = scratch();
    let serial = 0;
    await using provider = await startProvider(() => ({ text: `answer ${++serial}` }));
    // The requests are all alike, so only a recording's identity keeps their answers apart.
    const agent = harness(toolLoop([], String, provider.url), { recording: { folder, name } });
    const twins = [randomUUID(), randomUUID()].map((id) => ({ id, input: 'abcd' }));
    const options = { cases: twins, check: () => true, trials: 2, concurrency: 1 };
    const texts = ({ a, b }) => [...a.runs, ...b.runs].map(({ text }) => text);

    const stop = new AbortController();
    const onProgress = ({ done }) => done === 3 && stop.abort();
    await expect(compare({ a: agent, b: agent }, { ...options, signal: stop.signal, onProgress })).rejects.toThrow(
      '3 of 8',
    );
    const resumed = texts(await compare({ a: agent, b: agent }, options));
    expect([provider.hits, new Set(resumed).size, readdirSync(folder).length]).toEqual([8, 8, 8]);

    vi.stubEnv('TRACESPEC_MODE', 'replay');
    expect(texts(await compare({ a: agent, b: agent }, { ...options, concurrency: 4 }))).toEqual(resumed);
    await expect(compare({ a: agent, b: agent }, { ...options, cases: [...twins, cases[2]] })).rejects.toThrow(
      /^In case "crash" of a: /,
    );
    expect(provider.hits).toBe(8);
  },
);

test("a judge's traffic is recorded and costed apart", async () => {
  const recording = scratch();
  await using provider = await startProvider(({ body }) => {
    if (body.tool_choice) return { toolCalls: [{ name: 'select_choice', args: { reasons: 'Less.', choice: 'A' } }] };
    return { text: body.messages[0].content === 'abcd' ? 'ABCD' : 'VERDICT: PASS' };
  });
  const ask = toolLoop([], String, provider.url);
  const client: any = new OpenAI({ apiKey: 'unused', baseURL: `${provider.url}/v1` });
  const scorers = { facts: Factuality.partial({ client }), polite: { rubric: 'It is polite.', judge: ask } };
  // A field of the case must not become an option of the scorer.
  const options = { cases: [{ ...cases[0], model: 'phone' }], scorers, recording };

  const live = await evaluate(harness(ask), options);
  vi.stubEnv('TRACESPEC_MODE', 'replay');
  for (const result of [live, await evaluate(harness(ask), options)]) {
    expect(result.scores).toEqual({ facts: 0.4, polite: 1 });
    expect(result.runs[0].modelCalls).toHaveLength(1);
    expect(result.costUsd).toBeGreaterThan(0);
    expect(result.judgeCostUsd).toBeCloseTo(2 * result.costUsd, 8);
  }
  const unrecorded = await evaluate(harness(ask), { ...options, scorers: { other: scorers.facts } });
  expect(unrecorded.scores.other).toBeNull();
  expect(provider.requests.map(({ body }) => body.model)).toEqual(['gpt-4o', 'gpt-4o', 'gpt-4o']);
});

test('a long evaluation shows its progress', async () => {
  let clock = performance.now();
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  vi.spyOn(performance, 'now').mockImplementation(() => clock);
  onTestFinished(() => void vi.restoreAllMocks());
  const agent = harness(() => {
    clock += 6000;
    spend(0.5);
  });
  await evaluate(agent, { cases, check: () => true, concurrency: 1 });
  expect(write.mock.calls).toEqual([['tracespec: 2 of 3 runs in 12 s, $1.00\n']]);
});

test('misuse is refused', async () => {
  const loose: any = { evaluate, compare };
  const calls = [
    loose.evaluate(String, { cases, check }),
    loose.evaluate(shouter, { cases }),
    loose.evaluate(shouter, { cases, check, trial: 0 }),
    loose.evaluate(shouter, { cases, scorers: [Levenshtein] }),
    loose.evaluate(shouter, { cases, scorers: { s: { rubric: 'Good.' } } }),
    loose.evaluate(shouter, { cases, check: () => 0.5 }),
    loose.compare(shouter, { cases, check }),
    loose.compare({ a: shouter, b: 1 }, { cases, check }),
  ].map((call) => call.catch((error) => error.message));
  expect(await Promise.all(calls)).toMatchInlineSnapshot(`
    [
      "Expected an agent made by \`harness\`, but received [function String].",
      "evaluate needs a \`check\`, \`scorers\` or both.",
      "trial must be a whole number, 1 or more, but is 0.",
      "scorers must be an object that names each, as { close: Levenshtein } does, but is [[function Levenshtein]].",
      "judge must be a function, but is undefined.",
      "The check must assert, or return true or false, but it returned 0.5.",
      "compare takes agents by name, such as { current, cheaper }, but received one agent.",
      "Expected an agent made by \`harness\` as the variant "b", but received 1.",
    ]
  `);
  await expect(loose.evaluate(shouter, { cases, scorer: {} })).rejects.toThrow('evaluate has no option "scorer"');

  const both: any = await compare({ a: shouter, b: shouter }, { cases, scorers: { close: Levenshtein } });
  const assertions = [
    () => expect(both).not.toPassAtRate(0.5),
    () => expect(both.a).not.toPassAtRate(0.5),
    () => expect(both.a).not.toPassAtRate(0.5, () => true),
    () => expect(both.a).not.toScoreAtLeast('clsoe', 0.5),
    () => expect(both.a).not.toScoreAtLeast('close', 80),
    () => expect(both.a.runs[0].text as any).not.toScoreAtLeast('close', 0.5),
  ];
  expect(assertions.map(messageOf)).toMatchInlineSnapshot(`
    [
      "Expected the result of one variant. Pick one: a, b.",
      "This evaluation has no \`check\`. Give it one, or use toScoreAtLeast.",
      "An evaluation has its check already. For another one, assert on \`result.runs\`.",
      "The evaluation has no scorer "clsoe". Did you mean "close"? It has: close.",
      "The least score must be above 0 and at most 1, such as 0.9 for 90%, but is 80.",
      "Expected the result of \`evaluate\`, but received "ABCD".",
    ]
  `);
});
