/** Spec files that run unchanged under Vitest, with its globals on, and under Jest. */
const PRELUDE = `
const { harness, rule } = require('tracespec');
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
const ask = (url, headers) =>
  fetch(url + '/v1/chat/completions', {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify({ model: 'acme', messages: [{ role: 'user', content: 'Hi' }] }),
  }).then((response) => response.json());
const prices = { acme: { input: 1000, output: 0 } };
const tools = { look: () => 'ok', pay: () => ({ error: 'declined' }), wipe: () => 'gone' };
const scripted = (inputTokens = 100) => ({ script: [{ text: 'Done', usage: { inputTokens, outputTokens: 0 } }] });
const agent = harness(
  async (input, { tools }) => {
    await pause(1);
    await ask('https://api.openai.com', { authorization: 'Bearer ' + ['hush', 'hush', 'hush'].join('-') });
    tools.look({ input });
    if (process.env.REGRESS && input === 'plain') tools.pay({});
    return 'Done';
  },
  { tools, prices, ...scripted(), rules: [rule.never('wipe')] },
);
`;

const attribution = (retried: string, setUp = '') => `${PRELUDE}
${setUp}
beforeAll(() => agent.run('beforeAll'));
afterAll(() => agent.run('afterAll'));

describe('together', () => {
  for (const [name, wait] of [['slow', 30], ['quick', 5]]) {
    test.concurrent(name, async () => {
      await agent.run(name);
      await pause(wait);
      await agent.run(name);
    });
  }
});

let tries = 0;
test('retried', ${retried} async () => {
  await agent.run('retried');
  expect(++tries).toBe(2);
});

test('twin', () => agent.run('twin'));
test('twin', () => agent.run('twin (2)'));
test.skip('skipped', () => agent.run('skipped'));
test('no agent', () => {});
test('left going', () => void harness(() => new Promise(() => {})).tryRun('left going'));
`;

const OTHER = `${PRELUDE}
test('plain', () => agent.run('plain', { metadata: { search: 'web', page: 'long '.repeat(10000) } }));

test('trials', async () => {
  const runs = await agent.trials('trials', 4);
  expect(runs).toPassAtRate(0.5, (run) => run.metadata.trial !== 2);
});

test('own marks', () => agent.run('own marks', { metadata: { search: true, trial: 2 } }));

test('judged', async () => {
  const run = await agent.run('judged');
  await expect(run).toSatisfyJudge('It is polite.', { judge: () => 'VERDICT: PASS' });
});

test('leaks', async () => {
  const secret = ['hush', 'hush', 'hush'].join('-');
  await agent.run('leaks ' + secret);
  if (process.env.REGRESS) throw new Error('The key ' + secret + ' was refused');
});
`;

const SPENDER = `${PRELUDE}
const live = harness(() => ask(process.env.PROVIDER), { prices });
for (let turn = 1; turn <= 6; turn++) test('live ' + turn, () => live.run('live'));
test('scripted', () => agent.run('scripted'));
`;

const EDITED = `${PRELUDE}
beforeAll(() => agent.run('file'));
describe('refunds', () => {
  beforeAll(() => agent.run('suite', scripted(900)));
  test('plain', () => agent.run('plain'));
  for (const tokens of [100, 200, 400, 800]) test('twin', () => agent.run('twin', scripted(tokens)));
});
test(process.env.TITLE ?? 'other', () => agent.run('other'));
test('last', () => void (process.env.CRASH && eval(process.env.CRASH)));
`;

const PROJECTS = `${PRELUDE}
test('shared', () => agent.run(process.env.PROJECT));
`;

const common = {
  'edited/a.test.cjs': EDITED,
  'edited/b.test.cjs': "test('no agent', () => {});",
  'é projects/a.test.cjs': PROJECTS,
  'web.cjs': "process.env.PROJECT = 'web';",
  'cli.cjs': "process.env.PROJECT = 'cli';",
  'suite/b.test.cjs': OTHER,
  'spend/a.test.cjs': SPENDER,
  'spend/b.test.cjs': SPENDER,
  'empty/a.test.cjs': "test('no agent', () => {});",
};

const OPTIONS = "JSON.parse(process.env.OPTIONS ?? '{}')";
const NAMES = "process.env.PROJECTS?.split(',')";
const FOLDER = "(process.env.SUITE ?? 'suite')";

export const vitestProject = {
  ...common,
  'suite/a.test.cjs': attribution('{ retry: 1 },'),
  'vitest.config.mjs': `export default { test: {
    globals: true,
    include: [${FOLDER} + '/*.test.cjs'],
    setupFiles: ['tracespec/vitest'],
    reporters: ['dot', ['tracespec/vitest/reporter', ${OPTIONS}]],
    projects: ${NAMES}?.map((name) => ({ extends: true, test: { name, setupFiles: ['./' + name + '.cjs'] } })),
  } };`,
};

export const jestProject = {
  ...common,
  'suite/a.test.cjs': attribution('', 'jest.retryTimes(1);'),
  'jest.config.cjs': `const project = {
    transform: {},
    testRegex: ${FOLDER} + '/[ab].test.cjs',
    moduleFileExtensions: ['js', 'cjs', 'json'],
    setupFilesAfterEnv: ['tracespec/jest'],
  };
  module.exports = {
    ...project,
    reporters: ['default', ['tracespec/jest/reporter', ${OPTIONS}]],
    projects: ${NAMES}?.map((name) => ({ ...project, displayName: name, setupFiles: ['./' + name + '.cjs'] })),
  };`,
};
