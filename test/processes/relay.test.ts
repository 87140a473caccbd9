import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';
import { SHARE_ENV, Worker } from 'node:worker_threads';
import { harness, instrument, traceTools } from 'tracespec';
import { afterAll, describe, expect, test } from 'vitest';
import { redirected } from '../../src/transport/relay/environment.ts';
import { targetOf } from '../../src/transport/relay/forward.ts';
import { commandsOf } from '../../src/transport/relay/programs.ts';
import { startProvider } from '../support/provider.ts';

const exec = promisify(execFile);
const node = process.execPath;
const folder = mkdtempSync(join(tmpdir(), 'relay-'));
afterAll(() => rmSync(folder, { recursive: true }));

const request = { model: 'gpt-4o', messages: [{ role: 'user', content: 'hi' }] };
const post = (more = {}) =>
  `fetch(process.env.OPENAI_BASE_URL + '/chat/completions?v=1', { method: 'POST', body: '${JSON.stringify({ ...request, ...more })}' })`;
const ASK = `${post()}.then((reply) => reply.json()).then(({ choices }) => console.log(choices[0].message.content))`;
const envFor = ({ url }) => ({ OPENAI_BASE_URL: `${url}/v1` });
const ask = async (env) => (await exec(node, ['-e', ASK], { env })).stdout.trim();
const reasons = ({ gaps }) => [...new Set(gaps.map(({ reason }) => reason))];
const NO_MODEL = { script: [] };

describe('a child process', () => {
  test('is captured on its way to the address that it was given', async () => {
    await using provider = await startProvider([{ text: 'live' }]);
    const run = await harness(() => ask(envFor(provider))).run('hi');
    expect(run).toMatchObject({ output: 'live', gaps: [], metrics: { steps: 1, inputTokens: 100 } });
    expect(provider.requests.map(({ url }) => url.href)).toEqual([`${provider.url}/v1/chat/completions?v=1`]);
  });

  test('gets the script of its own run, as a worker does', async () => {
    await using provider = await startProvider([]);
    const inWorker = async () => {
      const worker = new Worker(ASK, { eval: true, stdout: true, execArgv: [], env: envFor(provider) });
      return String((await once(worker.stdout, 'data'))[0]).trim();
    };
    const runs = await Promise.all([
      harness(() => ask(envFor(provider))).run('hi', { script: [{ text: 'process' }] }),
      harness(inWorker).run('hi', { script: [{ text: 'worker' }] }),
    ]);
    expect(runs).toMatchObject(['process', 'worker'].map((output) => ({ output, gaps: [] })));
    expect(provider.hits).toBe(0);
  });

  test('works for each turn of a conversation', async () => {
    await using provider = await startProvider([]);
    let child;
    const chat = harness(async () => {
      child ??= spawn(node, ['-e', `process.stdin.on('data', () => ${ASK})`], { env: envFor(provider) });
      child.stdin.write('next');
      return String((await once(child.stdout, 'data'))[0]).trim();
    }).conversation({ script: [{ text: 'one' }, { text: 'two' }] });
    const whole = await chat.play(['a', 'b']).finally(() => child.kill());
    expect(whole).toMatchObject({ output: 'two', gaps: [], modelCalls: [{ turn: 1 }, { turn: 2 }] });
  });

  test('gets text as it streams, but no tool call from a reply that stops the run', async () => {
    const event = (delta, finish_reason = null as string | null, usage?) =>
      `data: ${JSON.stringify({ model: 'gpt-4o', choices: [{ index: 0, delta, finish_reason }], usage })}\n\n`;
    let output = '';
    let exit: Promise<unknown> | undefined;
    await using provider = await startProvider(async (_, response) => {
      response.writeHead(200, { 'content-type': 'text/event-stream' }).write(event({ content: 'Deleting' }));
      await expect.poll(() => output, { timeout: 5000 }).toContain('Deleting');
      response.write(
        event({ tool_calls: [{ index: 0, id: 'a', function: { name: 'erase', arguments: '{}' } }] }, 'tool_calls'),
      );
      setTimeout(
        () => response.end(`${event({}, null, { prompt_tokens: 9000, completion_tokens: 9 })}data: [DONE]\n\n`),
        50,
      );
    });
    const code = `setInterval(() => {}, 1000); ${post({ stream: true })}.then(async ({ body }) => { for await (const chunk of body) process.stdout.write(chunk) }).catch(() => {})`;
    const run = await harness(() => {
      const child = spawn(node, ['-e', code], { env: envFor(provider) });
      child.stdout.on('data', (chunk) => (output += chunk));
      return (exit = once(child, 'close'));
    }).tryRun('hi', { limits: { costUsd: 0.001 } });
    expect(run).toMatchObject({ error: { name: 'LimitError' }, toolCalls: [{ name: 'erase' }] });
    expect(await exit).toEqual([null, 'SIGTERM']);
    expect(output).not.toContain('erase');
  });

  test("may use the context's env, as may this process, and each request counts once", async () => {
    await using provider = await startProvider([{ text: 'live', repeat: 3 }]);
    process.env.OPENAI_BASE_URL = `${provider.url}/v1`;
    const run = await harness(async (_, { env }) => {
      await (
        await fetch(`${env.OPENAI_BASE_URL}/chat/completions`, { method: 'POST', body: JSON.stringify(request) })
      ).text();
      return ask(env);
    })
      .run('hi')
      .finally(() => delete process.env.OPENAI_BASE_URL);
    expect(run).toMatchObject({ gaps: [], metrics: { steps: 2 } });
    expect(provider.hits).toBe(2);
  });

  test('is not served without its token', async () => {
    const run = await harness(async (_, { env }) => {
      const { origin } = new URL(env.OPENAI_BASE_URL);
      return Promise.all(
        ['/v1/models', `/${'0'.repeat(32)}/models`].map(async (path) => (await fetch(origin + path)).status),
      );
    }).run('hi', NO_MODEL);
    expect(run.output).toEqual([403, 403]);
  });

  test('that is started synchronously does not hang: it goes unseen, and under a script it has no model', async () => {
    await using provider = await startProvider([]);
    const show = harness(() => String(execFileSync('printenv', ['OPENAI_BASE_URL'], { env: envFor(provider) })).trim());
    const live = await show.run('hi');
    expect(live.output).toBe(`${provider.url}/v1`);
    expect(reasons(live)[0]).toContain('started synchronously');

    const blocked = harness(() => execFileSync(node, ['-e', ASK], { env: envFor(provider), stdio: 'pipe' }));
    await expect(blocked.run('hi', { script: [{ text: 'a' }] })).rejects.toThrowErrorMatchingInlineSnapshot(
      `[UsageError: node failed, and could reach no model, because it was started synchronously, which blocks the process that would answer it. Use \`execFile\` or \`spawn\` instead.]`,
    );
    expect(provider.hits).toBe(0);
  });
});

describe('a process that never uses the relay', () => {
  const start = () => exec('printenv');

  test('leaves a gap that names the remedy', async () => {
    expect(reasons(await harness(start).run('hi', NO_MODEL))).toMatchInlineSnapshot(`
      [
        "the agent started printenv, whose model requests were not seen, because it sent none to the base URLs in its environment. If it calls no model, add \`ignore: ['printenv']\`.",
      ]
    `);
    const sharing = harness(() => once(new Worker('', { eval: true, execArgv: [], env: SHARE_ENV }), 'exit'));
    expect(reasons(await sharing.run('hi', NO_MODEL))).toEqual([expect.stringContaining('SHARE_ENV')]);
  });

  test('leaves none if it is ignored, harmless, missing, or the work of a tool', async () => {
    const ignored = await harness(start).run('hi', { ...NO_MODEL, ignore: ['printenv'] });
    expect(ignored.output.stdout).not.toContain('OPENAI_BASE_URL');
    const tools = traceTools({ start });
    const others = [
      () => exec('ls | wc -l 2>&1', { shell: true }),
      () => exec('no-such-program').catch(String),
      () => tools.start(),
      () => execFileSync('printenv', ['--version']),
    ];
    const runs = [ignored, ...(await Promise.all(others.map((agent) => harness(agent as any).run('hi', NO_MODEL))))];
    expect(runs.flatMap(reasons)).toEqual([]);
  });

  test('leaves none if it is an MCP server whose calls are in the trace', async () => {
    const agent = (wrap) =>
      harness(async () => {
        const server = spawn('tee');
        const replies = createInterface(server.stdout)[Symbol.asyncIterator]();
        const send = (method, params) => {
          server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', method, params })}\n`);
          return replies.next();
        };
        await send('initialize', { protocolVersion: '2025-06-18' });
        await wrap({ find: () => send('tools/call', { name: 'find' }) }).find();
        server.stdin.end();
      }).run('hi', NO_MODEL);
    expect(reasons(await agent(traceTools))).toEqual([]);
    expect(reasons(await agent(Object))).toEqual([expect.stringContaining('traceMcp')]);
  });

  test('keeps its environment under instrument, and outside a run', async () => {
    const reported = Promise.withResolvers<any>();
    const { stdout } = await instrument(start, { sinks: [{ onTrace: reported.resolve }] })();
    expect(stdout + (await start()).stdout).not.toContain('OPENAI_BASE_URL');
    expect(reasons(await reported.promise)).toEqual([expect.stringContaining('`instrument` does not redirect')]);
  });
});

describe('a program with the name of a coding agent', () => {
  // They only print their arguments. compat/processes runs the real ones.
  const [claude, codex] = ['claude', 'codex'].map((name) => join(folder, name));
  for (const program of [claude, codex]) writeFileSync(program, '#!/bin/sh\necho "$@"', { mode: 0o755 });
  const env = { HOME: folder };
  mkdirSync(join(folder, 'project/.claude'), { recursive: true });
  writeFileSync(join(folder, 'project/.claude/settings.json'), '{"env":{"CLAUDE_CODE_USE_VERTEX":"1"}}');

  test.each([
    ['CLAUDE_CODE_USE_BEDROCK is set', () => exec(claude, { env: { ...env, CLAUDE_CODE_USE_BEDROCK: '1' } })],
    ['settings.json sets CLAUDE_CODE_USE_VERTEX', () => exec(claude, { env, cwd: join(folder, 'project') })],
    ['started synchronously', () => execFileSync(claude, { env })],
    ['a shell starts it', () => exec(`${codex} exec`, { env, shell: true })],
    ['`--oss`', () => exec(codex, ['--oss'], { env })],
    ['"ollama" has no `base_url`', () => exec(codex, ['-c', 'model_provider=ollama'], { env })],
  ])('is not started under a script if %s', async (cause, agent) => {
    const { error } = await harness(agent as any).tryRun('hi', NO_MODEL);
    expect(error!.message).toContain('was not started');
    expect(error!.message).toContain(cause);
    expect(reasons(await harness(agent as any).run('hi'))).toEqual([expect.stringContaining(cause)]);
  });

  test('is not started from outside a scripted run that is open', async () => {
    const queued = Promise.withResolvers<void>();
    const job = queued.promise.then(() => exec(claude, { env }));
    const agent = harness(() => {
      queued.resolve();
      return job;
    });
    await expect(agent.run('hi', NO_MODEL)).rejects.toThrow('came from outside the run');
    await expect(job).rejects.toThrow('bind');
  });

  test('gets the relay as the last word on its provider', async () => {
    const args = [
      'exec',
      '-c',
      'model_provider=own',
      '--config=model_providers.own={base_url="https://own.test"}',
      'resume',
    ];
    const run = await harness(() => exec(codex, args, { env })).run('hi', NO_MODEL);
    expect(run.output.stdout).toMatch(
      /\} --config model_providers.own.base_url="http:\/\/127.0.0.1:\d+\/\w{32}" resume/,
    );
  });
});

test('each variable stands for the address that its SDK would have used', () => {
  const shown = (env) => redirected(env, (base) => `<${base}>`);
  expect(shown({ OPENAI_API_BASE: 'https://own.test', ANTHROPIC_BASE_URL: 'nonsense', KEPT: '' })).toEqual({
    OPENAI_BASE_URL: '<https://own.test>',
    OPENAI_API_BASE: '<https://own.test>',
    ANTHROPIC_BASE_URL: 'nonsense',
    GOOGLE_GEMINI_BASE_URL: '<https://generativelanguage.googleapis.com>',
    KEPT: '',
  });
  expect(targetOf('https://api.anthropic.com/', '/messages').pathname).toBe('/v1/messages');
});

test.each([
  [['/usr/bin/python3', '-u', 'agent.py', 'hi'], [['/usr/bin/python3', 'agent.py']]],
  [
    ['/bin/sh', '-c', 'A=1 ls && echo $(llm hi) | wc'],
    [['ls'], ['echo'], ['llm'], ['wc']],
  ],
  [['node', '-e', 'run(1)'], [['node']]],
])('finds the programs in %j', (args, programs) => expect(commandsOf(args)).toEqual(programs));
