import { TOKEN_KINDS } from '../collector/usage.ts';
import { toTraceError, UsageError } from '../errors/errors.ts';
import { assertInteger, assertOneOf, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { PartialUsage } from '../trace/events.ts';
import type { ToolCall } from '../trace/trace.ts';
import { isList } from '../util/values.ts';
import { assertWhen, type When } from './script-when.ts';

interface StepOptions {
  /** The requests that this step is for. Steps without it answer all other requests. */
  readonly when?: When | undefined;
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
  /** Structured output: sent as JSON text, or as the arguments of the tool that the request demands. */
  readonly json?: unknown;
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
  for (const [index, step] of script.entries()) assertStep(step ?? null, `script[${index}]`);
  const steps = script as Script;
  const endless = steps.findIndex(({ when, repeat }) => !when && repeat === Infinity);
  if (endless >= 0 && endless < steps.findLastIndex(({ when }) => !when)) {
    throw new UsageError(`script[${endless}] repeats for ever, so the steps after it would never be used.`);
  }
}

function assertStep(given: unknown, owner: string): void {
  assertOptions(given, ['text', 'json', 'toolCalls', 'usage', 'model', 'fault', 'when', 'repeat', 'optional'], owner);
  const { repeat = 1, optional = false, fault, when, ...reply } = given as Record<string, unknown>;
  if (when !== undefined) assertWhen(when, `${owner}.when`);
  if (repeat !== Infinity) assertInteger(repeat, `${owner}.repeat`, 1);
  assertOneOf(optional, [true, false], `${owner}.optional`);
  if (fault !== undefined) {
    assertOneOf(fault, [429, 500, 'cut'], `${owner}.fault`);
    if (Object.values(reply).every((value) => value === undefined)) return;
    throw new UsageError(`${owner} has both a fault and a reply. Give each a step of its own.`);
  }

  const { text, json, toolCalls = [], usage, model } = reply;
  const hasOtherContent = text !== undefined || reply.toolCalls !== undefined;
  if (json === undefined && !hasOtherContent) throw new UsageError(`${owner} needs text, json, toolCalls or a fault.`);
  if (json !== undefined && hasOtherContent) {
    throw new UsageError(`${owner}.json is the whole reply, so the step cannot have text or toolCalls too.`);
  }
  if (json !== undefined) assertJson(json, `${owner}.json`);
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
  assertJson(args, `${owner}.args`);
}

function assertJson(value: unknown, what: string): void {
  try {
    JSON.parse(JSON.stringify(value));
  } catch (error) {
    throw new UsageError(`${what} must be JSON data, as a model's are: ${toTraceError(error).message}`);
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
