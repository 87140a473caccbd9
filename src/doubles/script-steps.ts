import { TOKEN_KINDS } from '../collector/usage.ts';
import { toTraceError, UsageError } from '../errors/errors.ts';
import { assertInteger, assertOneOf, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { PartialUsage } from '../trace/events.ts';
import type { ToolCall } from '../trace/trace.ts';
import { isList } from '../util/values.ts';

interface StepOptions {
  /** How many requests this step answers. `Infinity` is a model that never stops. */
  readonly repeat?: number | undefined;
  /** Lets a run complete without having used this step. */
  readonly optional?: boolean | undefined;
}

export interface ScriptedCall {
  readonly name: string;
  readonly args?: unknown;
  /** In place of `args`: the argument text, which need not be valid JSON. */
  readonly rawArgs?: string | undefined;
  readonly id?: string | undefined;
}

export interface ScriptedReply extends StepOptions {
  readonly text?: string | undefined;
  readonly toolCalls?: readonly ScriptedCall[] | undefined;
  /** Without it, the agent gets made-up counts, and the trace's tokens and cost are unknown. */
  readonly usage?: PartialUsage | undefined;
  /** Defaults to the model in the request. */
  readonly model?: string | undefined;
  readonly fault?: undefined;
}

interface ScriptedFault extends StepOptions {
  /** An HTTP error, or a connection that breaks in the middle of the reply. */
  readonly fault: 429 | 500 | 'cut';
}

/** The model's answer to one request: a reply or a fault. */
export type ScriptStep = ScriptedReply | ScriptedFault;

/** The model's answers, in order. */
export type Script = readonly ScriptStep[];

/** The call as the model asked for it. */
export function scriptedCallOf({ name, args, requestedArgs = args, rawArgs }: ToolCall): ScriptedCall {
  return rawArgs === undefined ? { name, args: requestedArgs } : { name, rawArgs };
}

export function assertScript(script: unknown): asserts script is Script {
  if (!isList(script)) {
    throw new UsageError(`script must be a list of steps, such as [{ text: 'Done' }], but is ${preview(script)}.`);
  }
  for (const [index, step] of script.entries()) {
    const owner = `script[${index}]`;
    assertStep(step ?? null, owner);
    if ((step as ScriptStep).repeat === Infinity && index < script.length - 1) {
      throw new UsageError(`${owner} repeats for ever, so the steps after it would never be used.`);
    }
  }
}

function assertStep(given: unknown, owner: string): void {
  assertOptions(given, ['text', 'toolCalls', 'usage', 'model', 'fault', 'repeat', 'optional'], owner);
  const { repeat = 1, optional = false, fault, ...reply } = given as Record<string, unknown>;
  if (repeat !== Infinity) assertInteger(repeat, `${owner}.repeat`, 1);
  assertOneOf(optional, [true, false], `${owner}.optional`);
  if (fault !== undefined) {
    assertOneOf(fault, [429, 500, 'cut'], `${owner}.fault`);
    if (Object.values(reply).every((value) => value === undefined)) return;
    throw new UsageError(`${owner} has both a fault and a reply. Give each a step of its own.`);
  }

  const { text, toolCalls = [], usage, model } = reply;
  if (text === undefined && reply.toolCalls === undefined) {
    throw new UsageError(`${owner} needs text, toolCalls or a fault.`);
  }
  assertText(text, `${owner}.text`);
  assertText(model, `${owner}.model`);
  if (!isList(toolCalls)) throw new UsageError(`${owner}.toolCalls must be a list, but is ${preview(toolCalls)}.`);
  for (const [index, call] of toolCalls.entries()) assertCall(call ?? null, `${owner}.toolCalls[${index}]`);
  if (usage !== undefined) assertUsage(usage, `${owner}.usage`);
}

function assertCall(call: unknown, owner: string): void {
  assertOptions(call, ['name', 'args', 'rawArgs', 'id'], owner);
  const { name, args, rawArgs, id } = call as Record<string, unknown>;
  if (!name) throw new UsageError(`${owner} needs a name.`);
  for (const [key, value] of Object.entries({ name, rawArgs, id })) assertText(value, `${owner}.${key}`);
  if (args === undefined) return;
  if (rawArgs !== undefined) throw new UsageError(`${owner} has both args and rawArgs. Give one.`);
  try {
    JSON.parse(JSON.stringify(args));
  } catch (error) {
    throw new UsageError(`${owner}.args must be JSON data, as a model's are: ${toTraceError(error).message}`);
  }
}

/** Providers give both totals, so one that is left out would be written as 0. */
function assertUsage(usage: unknown, owner: string): void {
  assertOptions(usage, TOKEN_KINDS, owner);
  const given = usage as PartialUsage;
  for (const kind of TOKEN_KINDS) {
    const isTotal = kind === 'inputTokens' || kind === 'outputTokens';
    if (isTotal || given[kind] != null) assertInteger(given[kind], `${owner}.${kind}`);
  }
  if ((given.cacheReadTokens ?? 0) + (given.cacheWriteTokens ?? 0) > given.inputTokens!) {
    throw new UsageError(`${owner}.inputTokens includes the cached tokens, so it cannot be fewer than they are.`);
  }
  if ((given.reasoningTokens ?? 0) > given.outputTokens!) {
    throw new UsageError(`${owner}.outputTokens includes the reasoning tokens, so it cannot be fewer than they are.`);
  }
}

function assertText(value: unknown, what: string): void {
  if (value === undefined || typeof value === 'string') return;
  throw new UsageError(`${what} must be a string, but is ${preview(value)}.`);
}
