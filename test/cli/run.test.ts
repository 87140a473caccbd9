import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';
import { startProvider } from '../support/provider.ts';

const consumer = createConsumer({
  // offline.mjs removes OPENAI_BASE_URL in every process that these tests start.
  'agent.mjs': `
    const body = JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: process.argv[2] }] });
    const reply = await fetch(process.env.OPENAI_API_BASE + '/chat/completions', { method: 'POST', body });
    console.log((await reply.json()).choices[0].message.content);
    process.exitCode = Number(process.argv[3] ?? 0);`,
  // As a Windows editor saves it.
  'script.json': `\uFEFF${JSON.stringify([{ text: 'Refunding', toolCalls: [{ name: 'refund' }] }])}\r\n`,
  'empty.mjs': 'export default [];',
  'wrong.json': '[{ "txet": "" }]',
  'rules.mjs': `import { rule } from 'tracespec'; export default [rule.never('refund')];`,
});
const tracespec = (line, env = {}) => consumer.run('tracespec', line.split(' '), env);

test("scripts a command, writes its trace, and passes on the command's output and exit code", async () => {
  const { code, stdout, stderr } = await tracespec('run --script script.json --out out/t.json -- node agent.mjs hi 7');
  expect({ code, stdout }).toEqual({ code: 7, stdout: 'Refunding\n' });
  expect(stderr).toContain('Wrote 1 model call and 1 tool call to out/t.json.');
  expect((await tracespec('show out/t.json')).stdout).toContain('refund');
});

test('records a command, and in CI only replays it', async () => {
  await using provider = await startProvider([{ text: 'Live' }]);
  const ask = (words, env = {}) =>
    tracespec(`run --recording tapes -- node agent.mjs ${words}`, { OPENAI_API_BASE: `${provider.url}/v1`, ...env });
  expect(await ask('hi')).toMatchObject({ code: 0, stdout: 'Live\n' });
  expect(await ask('hi', { CI: 'true' })).toMatchObject({ code: 0, stdout: 'Live\n' });
  expect(JSON.parse(consumer.read('trace.json'))).toMatchObject({ source: 'replayed', metrics: { inputTokens: 100 } });
  expect(await ask('ho', { CI: 'true' })).toMatchObject({ code: 2, stderr: expect.stringContaining('tapes') });
  expect(provider.hits).toBe(1);
});

test.each([
  ['--script script.json --rules rules.mjs -- node agent.mjs hi', 1, 'never call refund'],
  ['--script empty.mjs -- node agent.mjs hi', 2, 'The script ran out'],
  ['--script wrong.json -- true', 2, 'wrong.json: '],
  ['--script script.json --recording r -- true', 2, 'cannot be used with'],
  ['-- no-such-program', 2, 'ENOENT'],
])('run %s exits with %d', async (line, code, message) => {
  expect(await tracespec(`run ${line}`)).toMatchObject({ code, stderr: expect.stringContaining(message) });
});
