// Claude Code, as the Claude Agent SDK or a shell starts it.
import type { IncomingHttpHeaders } from 'node:http';
import type * as Path from 'node:path';
import { programName } from '../../formats/endpoint-options.ts';
import { type Fields, fieldsOf, listOf, textOf } from '../../formats/fields.ts';
import { anthropic } from '../../formats/index.ts';
import { hasBackgroundTasks, toolEnding, totalsOf } from '../../import/claude-messages.ts';
import type { Run } from '../../runtime/run.ts';
import type { Scope } from '../../runtime/scope.ts';
import { lazyLibrary } from '../../util/library.ts';
import { waitAtMost } from '../../util/timers.ts';
import { readJson } from '../../util/values.ts';
import { type AgentOutput, type CodingAgent, flagValues, readSettings } from './coding-agent.ts';
import { type Environment, homeOf } from './environment.ts';
import { commandsOf, type Launch } from './programs.ts';

const path = lazyLibrary<typeof Path>('node:path');

/** With one of these set, it does not use `ANTHROPIC_BASE_URL`. */
const OTHER_ROUTE = /^(CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY|MANTLE|GATEWAY|ANTHROPIC_\w+)|ANTHROPIC_UNIX_SOCKET)$/;
const MANAGED_SETTINGS = ['/etc/claude-code', '/Library/Application Support/ClaudeCode', 'C:/Program Files/ClaudeCode'];

/** What it tells the model of the machine and of itself. */
const MASKS = [
  'user_id',
  /(?<=cc_version=|cch=)[\w.]+/,
  /(?<=(OS Version|Platform|Shell): ).+/,
  /(?<=<total_tokens>)\d+/,
  /(?<=duration_ms[>:] ?)\d+/,
];

/** A sub-agent's first request may overtake the line that announces it. */
const ANNOUNCEMENT_WAIT_MS = 1000;

export const claudeCode: CodingAgent = {
  name: 'Claude Code',
  matches: ({ args, env }) =>
    commandsOf(args).some((programs) => programs.some((program) => /^claude(-code)?$/.test(programName(program)))) ||
    (env.CLAUDE_AGENT_SDK_VERSION !== undefined && flagValues(args, '--input-format').includes('stream-json')),

  prepare(launch, run) {
    const { env, cwd } = launch;
    const other = Object.keys(env).find((name) => OTHER_ROUTE.test(name) && isOn(env[name]));
    if (other) return `${other} is set. Leave it out of the environment in this test.`;
    for (const [source, text] of settingsOf(launch)) {
      const stated = Object.entries(fieldsOf(fieldsOf(readJson(text)).env));
      const [name] =
        stated.find(([key, value]) => key === 'ANTHROPIC_BASE_URL' || (OTHER_ROUTE.test(key) && isOn(value))) ?? [];
      if (name) return `${source} sets ${name}. Give the address in the environment, or leave those settings out.`;
    }
    // Its analytics and update checks do not go by the base URL.
    if (run.modelDouble) env.CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC ??= '1';
    for (const mask of MASKS) run.masks.add(mask);
    run.variables.set('claude_home', configFolder(env));
    // It names the folders of a project's memory and tasks after the working directory.
    run.variables.set('claude_project', cwd.replace(/[^a-z\d]/gi, '-'));
    return undefined;
  },

  follow: (scope) => new ClaudeOutput(scope),
};

const configFolder = (env: Environment): string => env.CLAUDE_CONFIG_DIR ?? `${homeOf(env)}/.claude`;

const isOn = (value: unknown): boolean => !/^(|0|false|no|off|undefined)$/i.test(String(value));

/** The settings that it will read, each with its source. Their `env` overrules the process's. */
function settingsOf({ args, env, cwd }: Launch): (readonly [source: string, text: string])[] {
  const inFile = (...parts: string[]): readonly [string, string] => {
    const file = path().resolve(cwd, ...parts);
    return [file, readSettings(file)];
  };
  const sources = flagValues(args, '--setting-sources').at(-1)?.split(',') ?? ['user', 'project', 'local'];
  const files: Record<string, string[]> = {
    user: [configFolder(env), 'settings.json'],
    project: ['.claude/settings.json'],
    local: ['.claude/settings.local.json'],
  };
  return [
    inFile(env.CLAUDE_CONFIG_DIR ?? homeOf(env), '.claude.json'),
    ...sources.flatMap((source) => (files[source] ? [inFile(...files[source])] : [])),
    ...flagValues(args, '--settings', '--managed-settings').map((given) =>
      given.trim().startsWith('{') ? (['the option `settings`', given] as const) : inFile(given),
    ),
    ...MANAGED_SETTINGS.map((folder) => inFile(folder, 'managed-settings.json')),
  ];
}

class ClaudeOutput implements AgentOutput {
  sessionId: string | undefined;
  hasReplied = false;
  readonly #scope: () => Scope;
  /** The call that started each sub-agent, by its task's id. */
  readonly #subagents = new Map<string, { callId: string; name: string | null }>();
  readonly #waiting = new Map<string, () => void>();
  #isInTurn = false;
  #hasTasks = false;

  constructor(scope: () => Scope) {
    this.#scope = scope;
  }

  get isBusy(): boolean {
    return this.#isInTurn || this.#hasTasks;
  }

  read(line: Fields): void {
    const { type, subtype } = line;
    this.sessionId = textOf(line.session_id) ?? this.sessionId;
    if (type === 'assistant') this.hasReplied ||= fieldsOf(line.message).model !== '<synthetic>';
    if (type === 'assistant' || subtype === 'init') this.#isInTurn ||= !line.parent_tool_use_id;
    if (type === 'user') this.#readResults(line);
    if (type === 'result') this.#readEnd(line);
    if (subtype === 'task_started') this.#startTask(line);
    const hasTasks = hasBackgroundTasks(line) ?? this.#hasTasks;
    // The end of a task in the background starts another turn.
    this.#isInTurn ||= this.#hasTasks && !hasTasks;
    this.#hasTasks = hasTasks;
  }

  async scopeOf(headers: IncomingHttpHeaders): Promise<Scope | undefined> {
    const id = textOf(headers['x-claude-code-agent-id']);
    if (!id || this.sessionId === undefined) return undefined;
    if (!this.#subagents.has(id) && !this.#waiting.has(id)) {
      await waitAtMost(new Promise<void>((resolve) => this.#waiting.set(id, resolve)), ANNOUNCEMENT_WAIT_MS);
    }
    const subagent = this.#subagents.get(id);
    const { run } = this.#scope();
    const parent = subagent && run.collector.findCall(subagent.callId);
    return parent && { run, parent, agent: subagent.name };
  }

  #startTask(line: Fields): void {
    const [id, callId] = [String(line.task_id), textOf(line.tool_use_id)];
    if (callId) this.#subagents.set(id, { callId, name: textOf(line.subagent_type) });
    this.#waiting.get(id)?.();
  }

  #readResults(line: Fields): void {
    const { run } = this.#scope();
    for (const entry of anthropic.readConversation([{ role: 'user', content: fieldsOf(line.message).content }])) {
      const call = entry.role === 'tool' && entry.id ? run.collector.findCall(entry.id) : undefined;
      if (entry.role !== 'tool' || !call) continue;
      // On the wire it has notes for the model added to it.
      if (!call.reachedWrapper) run.emit({ type: 'call-update', call, change: { result: entry.result } });
      run.emit({ ...toolEnding(entry), type: 'call-end', witness: 'framework', call });
    }
  }

  #readEnd(line: Fields): void {
    const { run } = this.#scope();
    this.#isInTurn = false;
    for (const denial of listOf(line.permission_denials)) {
      const call = run.collector.findCall(String(fieldsOf(denial).tool_use_id));
      if (call) run.emit({ type: 'call-end', witness: 'framework', call, status: 'denied', executed: false });
    }
    statedTotals(run).set(this, totalsOf(line));
  }
}

type Totals = ReturnType<typeof totalsOf>;

/** Claude Code may know a price that the table lacks. Its figure counts if it is for the very tokens that were seen. */
function statedTotals(run: Run): Map<object, Totals> {
  return run.state('claude-totals', () => {
    const totals = new Map<object, Totals>();
    run.on('settled', () => {
      const { metrics } = run.collector.trace();
      const sum = (part: (each: Totals) => number | null | undefined): number =>
        [...totals.values()].reduce((total, each) => total + (part(each) ?? NaN), 0);
      const costUsd = sum((each) => each.costUsd);
      const isSame = (['inputTokens', 'outputTokens'] as const).every(
        (kind) => sum(({ usage }) => usage?.[kind]) === metrics[kind],
      );
      if (metrics.costUsd === null && isSame && costUsd > 0) run.emit({ type: 'run-end', witness: 'wire', costUsd });
    });
    return totals;
  });
}
