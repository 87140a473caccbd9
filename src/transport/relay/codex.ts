// Codex, as its SDK or a shell starts it. It takes its address from its configuration, and not from the environment.
import type * as Toml from 'smol-toml';
import type { CallView } from '../../collector/events.ts';
import { programName } from '../../formats/endpoint-options.ts';
import { type Fields, fieldsOf, textOf } from '../../formats/fields.ts';
import type { Scope } from '../../runtime/scope.ts';
import { lazyLibrary } from '../../util/library.ts';
import { readJson } from '../../util/values.ts';
import { type AgentOutput, type CodingAgent, flagValues, readSettings } from './coding-agent.ts';
import { homeOf, isHttpUrl } from './environment.ts';
import { commandsOf, isShellCommand } from './programs.ts';

const toml = lazyLibrary<typeof Toml>('smol-toml');

const CONFIG_FLAGS = ['--config', '-c'];
const MASKS = [
  'client_metadata',
  'prompt_cache_key',
  'chunk_id',
  'wall_time_seconds',
  'internal_chat_message_metadata_passthrough',
  /(?<=Chunk ID: )\w+/,
  /(?<=Wall time:? )[\d.]+/,
  /(?<=<(timezone|shell)>)[^<]+/,
];

const isCodex = (program: string): boolean => /^codex(\.js)?$/.test(programName(program));

export const codex: CodingAgent = {
  name: 'Codex',
  matches: ({ args, env }) =>
    commandsOf(args).flat().some(isCodex) ||
    (env.CODEX_INTERNAL_ORIGINATOR_OVERRIDE !== undefined && args.includes('--experimental-json')),

  prepare({ args, env }, run, redirect) {
    if (isShellCommand(args)) return 'a shell starts it. Start it with `execFile` or `spawn`.';
    const home = env.CODEX_HOME ?? `${homeOf(env)}/.codex`;
    const files = [`${home}/config.toml`, '/etc/codex/config.toml'].map((file) => parse(readSettings(file)));
    const layers = [
      ...flagValues(args, ...CONFIG_FLAGS)
        .map(readOverride)
        .toReversed(),
      ...files,
    ];
    const setting = (key: string): unknown =>
      layers
        .map((layer) => key.split('.').reduce<unknown>((table, name) => fieldsOf(table)[name], layer))
        .find(Boolean);

    if (args.includes('--oss') || flagValues(args, '--profile', '-p').length > 0 || setting('profile')) {
      return 'a profile or `--oss` chooses its provider. Give `model_provider` in its `config` instead.';
    }
    if (/base_url|model_provider/.test(readSettings('/etc/codex/managed_config.toml'))) {
      return '/etc/codex/managed_config.toml sets its provider. Run this test on another machine.';
    }
    const provider = textOf(setting('model_provider')) ?? 'openai';
    const key = provider === 'openai' ? 'openai_base_url' : `model_providers.${provider}.base_url`;
    const usesChatGpt = !env.CODEX_API_KEY && Boolean(fieldsOf(readJson(readSettings(`${home}/auth.json`))).tokens);
    if (provider === 'openai' && usesChatGpt) return 'it is signed in with ChatGPT. Give it an `apiKey`.';
    const base = setting(key) ?? (provider === 'openai' ? 'https://api.openai.com/v1' : undefined);
    if (!isHttpUrl(base)) return `its provider "${provider}" has no \`base_url\`. Give it one.`;

    // The last override counts.
    const last = args.findLastIndex((arg) => CONFIG_FLAGS.includes(arg.split('=')[0]!));
    const at = last < 0 ? Math.max(args.findIndex(isCodex), 0) + 1 : last + (args[last]!.includes('=') ? 1 : 2);
    args.splice(at, 0, '--config', `${key}="${redirect(base)}"`);
    for (const mask of MASKS) run.masks.add(mask);
    run.variables.set('codex_home', home);
    return undefined;
  },

  follow: (scope) => new CodexOutput(scope),
};

/** Codex refuses a file that is no TOML, and then sends nothing. */
function parse(text: string): Fields {
  try {
    return text ? toml().parse(text) : {};
  } catch {
    return {};
  }
}

/** Codex takes a value that is no TOML for text. */
function readOverride(override: string): Fields {
  const parsed = parse(override);
  if (Object.keys(parsed).length > 0) return parsed;
  return parse(override.replace(/=(.*)/s, (_, value: string) => `=${JSON.stringify(value.trim())}`));
}

/** The call that an item stands for, under the name of the tool that makes it. */
function callIn(item: Fields): { name: string; args: unknown; result: unknown } | undefined {
  switch (item.type) {
    case 'command_execution':
      return { name: 'exec_command', args: { cmd: item.command }, result: item.aggregated_output };
    case 'file_change':
      return { name: 'apply_patch', args: { changes: item.changes }, result: undefined };
    case 'mcp_tool_call':
      return { name: `mcp__${textOf(item.server)}__${textOf(item.tool)}`, args: item.arguments, result: item.result };
    default:
      return undefined;
  }
}

class CodexOutput implements AgentOutput {
  isBusy = false;
  hasReplied = false;
  readonly #scope: () => Scope;
  /** By the id of their item. */
  readonly #calls = new Map<unknown, CallView | undefined>();

  constructor(scope: () => Scope) {
    this.#scope = scope;
  }

  read({ type, item: given }: Fields): void {
    if (String(type).startsWith('turn.')) this.isBusy = type === 'turn.started';
    const item = fieldsOf(given);
    const reported = callIn(item);
    this.hasReplied ||= reported !== undefined || item.type === 'agent_message';
    if (!reported) return;
    if (!this.#calls.has(item.id)) this.#calls.set(item.id, this.#callFor(reported));
    const call = this.#calls.get(item.id);
    if (!call || type !== 'item.completed') return;

    const status = item.status === 'declined' ? 'denied' : item.status === 'failed' ? 'error' : 'ok';
    const { result } = reported;
    const ending = { result, status, executed: status !== 'denied' } as const;
    this.#scope().run.emit({ type: 'call-end', witness: 'framework', call, ...ending });
  }

  /** Items have no call's id. Newer models call tools from a program, and the wire shows only that, as `exec`. */
  #callFor({ name, args }: { name: string; args: unknown }): CallView | undefined {
    const scope = this.#scope();
    const { calls } = scope.run.collector;
    const step = calls.findLast((call) => call.wasRequested)?.step;
    const asked = calls.filter((call) => call.wasRequested && call.step === step);
    const taken = new Set(this.#calls.values());
    const candidates = asked.filter((call) => call.name === name && !taken.has(call));
    const command = String(fieldsOf(args).cmd);
    const quoted = candidates.filter((call) => command.includes(String(fieldsOf(call.args).cmd)));
    if (candidates.length > 0) return [quoted, candidates].find(({ length }) => length === 1)?.[0];

    const parent = asked.find((call) => call.name === 'exec' || call.name === 'wait');
    return parent && scope.run.emit({ type: 'tool-start', witness: 'framework', name, args }, { ...scope, parent });
  }
}
