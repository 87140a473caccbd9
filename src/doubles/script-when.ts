import { isRegExp } from '../check/pattern.ts';
import { UsageError } from '../errors/errors.ts';
import { assertOptions } from '../errors/options.ts';
import type { ModelRequest } from '../formats/index.ts';
import { offersTools } from '../formats/tool-choice.ts';
import { preview } from '../redact/preview.ts';
import { isList } from '../util/values.ts';

/** Which requests a step is for. A request must fit every field that is given. */
export interface When {
  /** The model's name in the request. */
  readonly model?: string | RegExp | undefined;
  /** A part of the system prompt. */
  readonly system?: string | RegExp | undefined;
  /** Whether the request offers tools, or the ones that it must offer. */
  readonly tools?: boolean | string | RegExp | readonly (string | RegExp)[] | undefined;
  /** The name of the agent that sends it, where an adapter shows that. */
  readonly agent?: string | RegExp | undefined;
}

/** A request, with the agent that sent it. */
export interface AgentRequest extends ModelRequest {
  agent: string | null;
}

export function assertWhen(when: unknown, owner: string): void {
  assertOptions(when ?? null, ['model', 'system', 'tools', 'agent'], owner);
  const given = Object.entries(when as When).filter(([, value]) => value !== undefined);
  if (given.length === 0) throw new UsageError(`${owner} needs model, system, tools or agent.`);
  for (const [key, value] of given as [string, unknown][]) {
    if (key === 'tools' && typeof value === 'boolean') continue;
    const names = key === 'tools' && isList(value) ? value : [value];
    if (names.every((name) => (typeof name === 'string' && name !== '') || isRegExp(name))) continue;
    const more = key === 'tools' ? ', a list of those, true or false' : '';
    throw new UsageError(`${owner}.${key} must be a string or a RegExp${more}, but is ${preview(value)}.`);
  }
}

export function fits({ model, system, tools, agent }: When, request: AgentRequest): boolean {
  return (
    (model === undefined || isNamed(model, request.model)) &&
    (agent === undefined || isNamed(agent, request.agent)) &&
    (tools === undefined || hasTools(tools, request)) &&
    (system === undefined || holds(systemOf(request), system))
  );
}

/** An empty list asks for no tools, as `false` does. */
function hasTools(wanted: NonNullable<When['tools']>, request: ModelRequest): boolean {
  if (typeof wanted === 'boolean') return wanted === offersTools(request);
  const names = [wanted].flat();
  if (names.length === 0) return !offersTools(request);
  return names.every((one) => request.tools.some(({ name }) => isNamed(one, name)));
}

const holds = (text: string, part: string | RegExp): boolean =>
  typeof part === 'string' ? text.includes(part) : text.search(part) !== -1;

const isNamed = (wanted: string | RegExp, name: string | null): boolean =>
  name !== null && (typeof wanted === 'string' ? wanted === name : holds(name, wanted));

const systemOf = ({ conversation }: ModelRequest): string =>
  conversation.flatMap((entry) => (entry.role === 'system' ? entry.text : [])).join('\n');

/** A request in the terms of `when`, so that a message shows what to write. */
export function describeRequest(request: AgentRequest): string {
  const { model, agent, tools } = request;
  const system = systemOf(request);
  const fields = [
    model !== null && `model: ${preview(model)}`,
    system !== '' && `system: ${preview(system, 60)}`,
    `tools: ${tools.length > 0 ? preview(tools.map(({ name }) => name)) : offersTools(request)}`,
    agent !== null && `agent: ${preview(agent)}`,
  ];
  return `{ ${fields.filter(Boolean).join(', ')} }`;
}
