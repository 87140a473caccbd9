// Real agents in processes of their own. Each takes a prompt, a folder and its provider's address, and gives its answer.
import { execFile } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { query } from '@anthropic-ai/claude-agent-sdk';
import { Codex } from '@openai/codex-sdk';

export function cleanEnvironment() {
  const HOME = mkdtempSync(join(tmpdir(), 'home-'));
  return { PATH: process.env.PATH, HOME, TMPDIR: tmpdir() };
}

export function claudeQuery(prompt, { cwd, url, env, ...options }) {
  return query({
    prompt,
    options: {
      cwd,
      model: 'claude-sonnet-4-5',
      allowedTools: ['Bash', 'Read'],
      settingSources: [],
      env: {
        ...cleanEnvironment(),
        ANTHROPIC_BASE_URL: url,
        ANTHROPIC_API_KEY: 'dummy-key',
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        ...env,
      },
      ...options,
    },
  });
}

export async function lastResult(messages) {
  let result;
  for await (const message of messages) if (message.type === 'result') result = message.result;
  return result;
}

const QUIET_CODEX = {
  analytics: { enabled: false },
  feedback: { enabled: false },
  check_for_update_on_startup: false,
  otel: { metrics_exporter: 'none' },
  features: { plugins: false, apps: false },
};

export async function runCodex(prompt, { cwd, url, env, config, ...options }) {
  const own = cleanEnvironment();
  const thread = new Codex({
    apiKey: 'dummy-key',
    baseUrl: url && `${url}/v1`,
    config: { ...QUIET_CODEX, ...config },
    env: { ...own, CODEX_HOME: own.HOME, ...env },
  }).startThread({
    model: 'gpt-5.1-codex',
    workingDirectory: cwd,
    skipGitRepoCheck: true,
    sandboxMode: 'danger-full-access',
    approvalPolicy: 'never',
    webSearchMode: 'disabled',
    ...options,
  });
  return (await thread.run(prompt)).finalResponse;
}

async function runPython(prompt, { cwd, url }) {
  const env = { ...cleanEnvironment(), OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: 'dummy-key' };
  const script = join(import.meta.dirname, 'agent.py');
  return (await promisify(execFile)(process.env.COMPAT_PYTHON, [script, prompt], { cwd, env })).stdout.trim();
}

/** `shell` gives the call with which that agent's model runs a command. */
export const STACKS = {
  'Claude Agent SDK': {
    run: (prompt, options) => lastResult(claudeQuery(prompt, options)),
    shell: (command) => ({ name: 'Bash', args: { command } }),
  },
  'Codex SDK': {
    run: runCodex,
    shell: (cmd) => ({ name: 'exec_command', args: { cmd, login: false } }),
  },
  'Python `openai`': {
    run: runPython,
    shell: (command) => ({ name: 'shell', args: { command } }),
  },
};
