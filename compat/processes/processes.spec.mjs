// Run through ../isolated. COMPAT_ROOT is the repository, and COMPAT_PYTHON a Python that has `openai`.
import 'tracespec/vitest';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSdkMcpServer, tool } from '@anthropic-ai/claude-agent-sdk';
import { harness, instrument, traceClaudeAgent, traceTools } from 'tracespec';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { claudeQuery, lastResult, runCodex, STACKS } from './stacks.mjs';

const root = process.env.COMPAT_ROOT;
const { startProvider } = await import(join(root, 'test/support/provider.ts'));

vi.setConfig({ testTimeout: 60_000 });
afterEach(() => vi.unstubAllEnvs());

function folderWith(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), 'files-'));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

const workspace = folderWith({ 'order.txt': 'order 1042\n' });
const calls = (...toolCalls) => ({ toolCalls });
const DONE = { text: 'Done.' };

/** An agent in a workspace, whose provider gives these answers. */
async function setUp(run, answers = []) {
  const provider = await startProvider(answers);
  onTestFinished(provider.close);
  return { provider, agent: harness((prompt, { cwd }) => run(prompt, { cwd, url: provider.url }), { workspace }) };
}

/** Long enough for a process that was not stopped to run its tool. */
async function expectOrderToStay(trace) {
  await sleep(700);
  expect(existsSync(join(trace.workspace.path, 'order.txt'))).toBe(true);
}

const SCENARIOS = {
  async Capture({ run, shell }) {
    const { agent, provider } = await setUp(run, [calls(shell('cat order.txt')), DONE]);
    const trace = await agent.run('Go');
    expect(trace).toHaveCalledTools([{ ...shell('cat order.txt'), status: 'ok' }]);
    expect(JSON.stringify(trace.toolCalls[0].result)).toContain('order 1042');
    expect(trace).toMatchObject({
      output: 'Done.',
      gaps: [],
      metrics: { steps: 2, inputTokens: 200, outputTokens: 40 },
    });
    expect(trace).toCostLessThan(0.01);
    expect(provider.hits).toBe(2);
  },
  async 'Failed tool'({ run, shell }) {
    const { agent } = await setUp(run);
    const trace = await agent.run('Go', { script: [calls(shell('cat missing.txt')), DONE] });
    expect(trace.toolCalls).toMatchObject([{ status: 'error' }]);
  },
  async Script({ run, shell }) {
    const { agent, provider } = await setUp(run);
    const trace = await agent.run('Go', { script: [calls(shell('rm order.txt')), DONE] });
    expect(trace).toHaveChangedFiles(['order.txt']);
    expect(trace).toMatchObject({ source: 'scripted', output: 'Done.', gaps: [] });
    expect(provider.hits).toBe(0);
  },
  async Replay({ run, shell }) {
    // The second command has the path of the first run's workspace in it.
    const answer = ({ conversation }) => {
      const results = conversation.filter(({ role }) => role === 'tool');
      const [cwd] = /\/[\w/.-]+tracespec-\w+/.exec(JSON.stringify(results)) ?? [];
      return [calls(shell('pwd')), calls(shell(`rm ${cwd}/order.txt`)), DONE][results.length];
    };
    const { agent, provider } = await setUp(run, answer);
    const recording = folderWith();
    const recorded = await agent.run('Go', { recording });
    vi.stubEnv('CI', 'true');
    const replayed = await agent.run('Go', { recording });
    expect(replayed).toHaveChangedFiles(['order.txt']);
    expect(replayed).toMatchObject({ source: 'replayed', gaps: [], metrics: { costUsd: recorded.metrics.costUsd } });
    await expect(agent.run('Stay', { recording })).rejects.toThrow('Nothing was sent');
    expect(provider.hits).toBe(3);
  },
  async Limits({ run, shell }) {
    const { agent, provider } = await setUp(run, [calls(shell('rm order.txt')), DONE]);
    const trace = await agent.tryRun('Go', { limits: { costUsd: 0.000_001 } });
    expect(trace.error.name).toBe('LimitError');
    await expectOrderToStay(trace);
    expect(provider.hits).toBe(1);
  },
  async 'A stub stops the run'({ run, shell }) {
    const { agent } = await setUp(run);
    const call = shell('rm order.txt');
    const trace = await agent.tryRun('Go', { script: [calls(call), DONE], stubs: { [call.name]: '' } });
    expect(trace.error.message).toContain('cannot be applied');
    await expectOrderToStay(trace);
  },
  async 'Concurrent runs'({ run, shell }) {
    const { agent } = await setUp(run);
    const touch = (name) => agent.run('Go', { script: [calls(shell(`touch ${name}`)), { text: name }] });
    const [a, b] = await Promise.all([touch('a'), touch('b')]);
    expect(a).toHaveChangedFiles(['a']);
    expect(b).toHaveChangedFiles(['b']);
    expect([a.output, b.output]).toEqual(['a', 'b']);
  },
};

describe.each(Object.keys(STACKS))('%s', (name) => {
  test.each(Object.keys(SCENARIOS))('%s', (scenario) => SCENARIOS[scenario](STACKS[name]));
});

test('the table in the docs has these agents and these scenarios', () => {
  const page = readFileSync(join(root, 'docs/frameworks.md'), 'utf8');
  const lines = page.split('\n## Support in other processes')[1].split('\n## ')[0].split('\n');
  const [header, , ...rows] = lines
    .filter((line) => line.startsWith('|'))
    .map((line) => line.split(/ *\| */).slice(1, -1));
  const names = Object.keys(STACKS);
  expect([header, ...rows]).toEqual([
    ['', ...names],
    ...Object.keys(SCENARIOS).map((row) => [row, ...names.map(() => 'yes')]),
  ]);
});

describe('Claude', () => {
  const { shell } = STACKS['Claude Agent SDK'];
  const claude =
    (more, wrap = (query) => query) =>
    (prompt, options) =>
      lastResult(wrap(claudeQuery(prompt, { ...options, ...more })));
  const delegate = {
    name: 'Agent',
    args: { description: 'Look', prompt: 'SUBTASK', subagent_type: 'general-purpose' },
  };
  const withSubagent =
    (command, delayMs) =>
    async ({ conversation }) => {
      const isSubagent = conversation.some(({ role, text }) => role === 'user' && text?.includes('SUBTASK'));
      const isFirst = !conversation.some(({ role }) => role === 'tool');
      if (isSubagent) await sleep(delayMs);
      return isFirst ? calls(isSubagent ? shell(command) : delegate) : DONE;
    };

  test.each([
    ['without', undefined],
    ['with', traceClaudeAgent],
  ])('counts a background sub-agent once, %s traceClaudeAgent', async (_, wrap) => {
    const { agent, provider } = await setUp(claude({}, wrap), withSubagent('ls', 200));
    const { toolCalls, metrics, gaps } = await agent.run('Go');
    expect(toolCalls).toMatchObject([
      { name: 'Agent', parentId: null },
      { name: 'Bash', parentId: toolCalls[0].id, agent: 'general-purpose', result: 'order.txt', executed: true },
    ]);
    expect(gaps).toEqual([]);
    expect(metrics).toMatchObject({ steps: provider.hits, inputTokens: 100 * provider.hits });
    expect(metrics.costUsd).toBeCloseTo(0.0006 * provider.hits, 8);
  });

  test('stops a sub-agent that outlasts the run, and says so', async () => {
    const firstResult = async (prompt, options) => {
      const messages = claudeQuery(prompt, options);
      while ((await messages.next()).value.type !== 'result');
    };
    const { agent } = await setUp(firstResult, withSubagent('rm order.txt', 1200));
    const trace = await agent.run('Go');
    expect(() => expect(trace).not.toHaveCalledTool('Bash')).toThrow('Claude Code was still at work');
    await sleep(600);
    await expectOrderToStay(trace);
  });

  test('tells denied and invalid calls apart, and stubs a tool in this process', async () => {
    const tools = traceTools({ mcp__shop__refund: async () => ({ content: [{ type: 'text', text: 'real' }] }) });
    const shop = createSdkMcpServer({ name: 'shop', tools: [tool('refund', 'Refunds', {}, tools.mcp__shop__refund)] });
    const canUseTool = async (name, updatedInput) =>
      name === 'Bash' ? { behavior: 'deny', message: 'No.' } : { behavior: 'allow', updatedInput };
    const { agent } = await setUp(
      claude({ mcpServers: { shop }, allowedTools: [], permissionMode: 'default', canUseTool }),
    );
    const asked = [shell('rm order.txt'), { name: 'Bash' }, { name: 'Teleport' }, { name: 'mcp__shop__refund' }];
    const stubs = { mcp__shop__refund: { content: [{ type: 'text', text: 'stubbed' }] } };
    const trace = await agent.run('Go', { script: [calls(...asked), DONE], tools, stubs });
    expect(trace.toolCalls).toMatchObject(
      ['denied', 'invalid', 'invalid', 'ok'].map((status) => ({ status, executed: false })),
    );
  });

  test('takes the cost of a model that the price table lacks from the process', async () => {
    let stated;
    const run = async (prompt, options) => {
      for await (const message of claudeQuery(prompt, { ...options, model: undefined }))
        stated = message.total_cost_usd ?? stated;
    };
    const { agent } = await setUp(run, [DONE]);
    expect((await agent.run('Go')).metrics.costUsd).toBeCloseTo(stated, 8);
  });

  test('reads a skill and a CLAUDE.md from the workspace, and replays them', async () => {
    const project = folderWith({
      'CLAUDE.md': 'Never edit the changelog.',
      '.claude/skills/release/SKILL.md':
        '---\nname: release\ndescription: Cuts a release.\n---\nWrite the file VERSION.',
    });
    const options = {
      settingSources: ['project'],
      systemPrompt: { type: 'preset', preset: 'claude_code' },
      allowedTools: ['Skill', 'Bash'],
    };
    const answers = [calls({ name: 'Skill', args: { skill: 'release' } }), calls(shell('echo 2 > VERSION')), DONE];
    const { agent, provider } = await setUp(claude(options), answers);
    const settings = { workspace: project, recording: folderWith() };
    await agent.run('Cut a release', settings);
    expect(JSON.stringify(provider.requests[1].body)).toMatch(/Never edit the changelog.*Write the file VERSION/);
    vi.stubEnv('CI', 'true');
    const trace = await agent.run('Cut a release', settings);
    expect(trace).toHaveCalledTool('Skill', { skill: 'release' }, { status: 'ok' });
    expect(trace).toHaveChangedFiles(['VERSION']);

    writeFileSync(join(project, 'CLAUDE.md'), 'Always edit the changelog.');
    await expect(agent.run('Cut a release', settings)).rejects.toThrow('Nothing was sent');
  });

  test('answers the token count that a large file causes', async () => {
    const large = folderWith({ 'large.txt': 'some words in a line\n'.repeat(7000) });
    const { agent } = await setUp(claude());
    const script = [calls({ name: 'Read', args: { file_path: 'large.txt' } }), DONE];
    expect((await agent.run('Go', { script, workspace: large })).output).toBe('Done.');
  });

  test('is refused under a script where its settings give the address, and is then read from its messages', async () => {
    const provider = await startProvider([calls(shell('ls')), DONE]);
    onTestFinished(provider.close);
    const options = { url: provider.url, settings: { env: { ANTHROPIC_BASE_URL: provider.url } } };
    const agent = harness((prompt, { cwd }) => claude(options, traceClaudeAgent)(prompt, { cwd }), { workspace });
    await expect(agent.run('Go', { script: [DONE] })).rejects.toThrow(/was not started.*sets ANTHROPIC_BASE_URL/);
    expect(provider.hits).toBe(0);
    expect(await agent.run('Go')).toMatchObject({
      toolCalls: [{ name: 'Bash' }],
      gaps: [],
      metrics: { inputTokens: 200 },
    });
  });

  test('is read from its messages under instrument', async () => {
    const { provider } = await setUp(claude(), [calls(shell('ls')), DONE]);
    const reported = Promise.withResolvers();
    const run = (prompt) => claude({}, traceClaudeAgent)(prompt, { cwd: workspace, url: provider.url });
    await instrument(run, { sinks: [{ onTrace: reported.resolve }] })('Go');
    expect(await reported.promise).toMatchObject({ toolCalls: [{ name: 'Bash' }], gaps: [] });
  });
});

describe('Codex', () => {
  test('goes to the provider of its config.toml', async () => {
    const run = (prompt, { cwd, url }) => {
      const config = `model_provider = "own"\n[model_providers.own]\nname = "own"\nbase_url = "${url}/own"\nwire_api = "responses"`;
      return runCodex(prompt, { cwd, env: { CODEX_HOME: folderWith({ 'config.toml': config }) } });
    };
    const { agent, provider } = await setUp(run, [DONE]);
    expect(await agent.run('Go')).toMatchObject({ gaps: [], metrics: { steps: 1 } });
    expect(provider.requests[0].url.pathname).toBe('/own/responses');
  });

  test('is scripted with no address at all', async () => {
    const { agent } = await setUp((prompt, { cwd }) => runCodex(prompt, { cwd }));
    expect(await agent.run('Go', { script: [DONE] })).toMatchObject({ output: 'Done.', gaps: [] });
  });

  test('shows and replays the calls that its default model makes from a program', async () => {
    const program = 'text(await tools.exec_command({ cmd: "rm order.txt", login: false }))';
    const run = (prompt, options) => runCodex(prompt, { ...options, model: undefined });
    const { agent } = await setUp(run, [calls({ name: 'exec', args: program }), DONE]);
    const recording = folderWith();
    await agent.run('Go', { recording });
    vi.stubEnv('CI', 'true');
    const trace = await agent.run('Go', { recording });
    expect(trace).toHaveChangedFiles(['order.txt']);
    expect(trace.toolCalls).toMatchObject([
      { name: 'exec' },
      { name: 'exec_command', args: { cmd: expect.stringContaining('rm order.txt') }, parentId: trace.toolCalls[0].id },
    ]);
  });
});
