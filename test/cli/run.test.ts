import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';

const consumer = createConsumer({
  // offline.mjs removes OPENAI_BASE_URL in every process that these tests start.
  'agent.mjs': `
    const body = JSON.stringify({ model: 'gpt-4o', messages: [{ role: 'user', content: process.argv[2] }] });
    const reply = await fetch(process.env.OPENAI_API_BASE + '/chat/completions', { method: 'POST', body });
    console.log((await reply.json()).choices[0].message.content);
    process.exitCode = Number(process.argv[3] ?? 0);`,
  'script.json': JSON.stringify([{ text: 'Refunding', toolCalls: [{ name: 'refund' }] }]),
  'empty.mjs': 'export default [];',
  'wrong.json': '[{ "txet": "" }]',
  'rules.mjs': `import { rule } from 'tracespec'; export default [rule.never('refund')];`,
});
const tracespec = (line) => consumer.run('tracespec', line.split(' '));

test("scripts a command, writes its trace, and passes on the command's output and exit code", async () => {
  const { code, stdout, stderr } = await tracespec('run --script script.json --out out/t.json -- node agent.mjs hi 7');
  expect({ code, stdout }).toEqual({ code: 7, stdout: 'Refunding\n' });
  expect(stderr).toContain('Wrote 1 model call and 1 tool call to out/t.json.');
  expect((await tracespec('show out/t.json')).stdout).toContain('refund');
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
