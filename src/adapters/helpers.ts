// What several adapters need. All of it is written on the public API.
import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import type { RequestedCall } from '../trace/events.ts';
import { isRecord } from '../util/values.ts';
import type { AdapterScope, ToolCallHandle } from './api/index.ts';

/** Where the methods of a class or of one instance are. Throws if any is missing. */
export function methodOwner(given: unknown, methods: readonly string[], caller: string, wanted: string): object {
  const target = (typeof given === 'function' ? given.prototype : given) as Record<string, unknown> | undefined;
  const missing = methods.find((name) => typeof target?.[name] !== 'function');
  if (missing === undefined) return target!;
  throw new UsageError(`${caller} takes ${wanted}, but got ${preview(given)}, which has no method ${missing}.`);
}

/** The prototype furthest up the chain that has this member: a framework's base class, and not a user's subclass. */
export function firstOwnerOf(instance: object, key: string): object {
  const parent = Object.getPrototypeOf(instance) as object | null;
  return parent && key in parent ? firstOwnerOf(parent, key) : instance;
}

/** A tool with a name of its own is called by that name, so a stub under another would miss it. */
export function assertOwnName(key: string, name: string): void {
  if (key !== name) throw new UsageError(`tools.${key} is a tool named "${name}". List it under that name.`);
}

/** A call's arguments from the text that the model wrote. */
export function argumentsFrom(input: unknown): Pick<RequestedCall, 'args' | 'rawArgs'> {
  if (typeof input !== 'string') return { args: input };
  try {
    return { args: JSON.parse(input.trim() || '{}') };
  } catch {
    return { rawArgs: input };
  }
}

/** The call with this id, if a model has asked for it and nothing has taken it up. */
export function requestedCall(scope: AdapterScope, id: string | undefined): ToolCallHandle | undefined {
  const call = id === undefined ? undefined : scope.findToolCall(id);
  return call?.state === 'requested' ? call : undefined;
}

/** The handle for a call that the framework turns down, whether or not the model's request for it was seen. */
export function openOrNewCall(scope: AdapterScope, call: RequestedCall): ToolCallHandle {
  const known = call.id ? scope.findToolCall(call.id) : undefined;
  return known?.name === call.name && known.state !== 'ended' ? known : scope.startToolCall(call);
}

/** A stub may give a tool's whole result, as MCP and pi have it, or just the value. That also goes into `field`. */
export function asContentResult(value: unknown, field: string): unknown {
  if (isRecord(value) && Array.isArray(value.content)) return value;
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return { content: text === undefined ? [] : [{ type: 'text', text }], ...(isRecord(value) && { [field]: value }) };
}
