// A format lists what it reads and what it knows to be harmless. Whatever else a reply holds leaves a doubt.
import { preview } from '../redact/preview.ts';
import type { RequestedCall } from '../trace/events.ts';
import type { Gap } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { type Fields, fieldsOf, numberOf } from './fields.ts';

/** Names with spaces between them. */
type Names = string;

const setOf = (...lists: (Names | undefined)[]): Set<string> => new Set(lists.join(' ').toLowerCase().match(/\S+/g));

interface Known {
  has(name: string): boolean;
}

/** The kinds of block, item or field that a reply may hold. `unread` gives the others, for a reply's `unread`. */
export function knownKinds(
  noun: string,
  { read, harmless }: { read: Names; harmless?: Names },
): Known & { unread(kinds: Iterable<unknown>): string[] } {
  const names = setOf(read, harmless);
  const has = (name: unknown): boolean => names.has(String(name).toLowerCase());
  return {
    has,
    unread: (kinds) => [...new Set(kinds)].filter((kind) => !has(kind)).map((kind) => `the ${noun} ${preview(kind)}`),
  };
}

/** The keys that have something in them. Providers send many that are `null` or empty. */
export const filledKeys = (fields: Fields): string[] => Object.keys(fields).filter((key) => isFilled(fields[key]));

export const isFilled = (value: unknown): boolean =>
  typeof value === 'object' && value !== null ? Object.values(value).some(isFilled) : Boolean(value);

/**
 * Why a reply may end: `withCalls` announces a tool call, `droppedCall` says that the provider threw one away, and
 * `harmless` says nothing of calls. `gaps` gives what the reason shows to be missing, for a reply's `gaps`.
 */
export function knownFinishReasons(reasons: {
  withCalls?: Names;
  droppedCall?: Names;
  harmless: Names;
}): Known & { gaps(reason: string | null, calls: readonly RequestedCall[]): Gap[] } {
  const [withCalls, dropped] = [setOf(reasons.withCalls), setOf(reasons.droppedCall)];
  const all = setOf(...Object.values(reasons));
  const doubtOf = (reason: string, calls: readonly RequestedCall[]): string | undefined => {
    if (dropped.has(reason)) return 'so the provider dropped a tool call that the model had tried to make';
    if (withCalls.has(reason) && calls.length === 0) return "but holds no tool call. Check the server's tool parser";
    return all.has(reason) ? undefined : 'which tracespec does not know, so a tool call may have been lost';
  };
  return {
    has: (name) => all.has(name.toLowerCase()),
    gaps(reason, calls) {
      const doubt = reason && doubtOf(reason.toLowerCase(), calls);
      return doubt ? [{ missing: 'calls', reason: `a reply ended with ${preview(reason)}, ${doubt}.` }] : [];
    },
  };
}

/**
 * The counts that a reply's usage may hold, as dotted paths. A path also stands for all below it. `unpriced` gives
 * the other counts that are above zero, for `billing.unpriced`.
 */
export function knownUsage({ read, harmless }: { read: Names; harmless?: Names }): Known & {
  unpriced(usage: unknown): string[];
} {
  const paths = setOf(read, harmless);
  const has = (path: string): boolean => paths.has(path.toLowerCase());
  const unknownIn = (value: unknown, path: string): string[] => {
    if (has(path)) return [];
    if (Array.isArray(value)) return value.flatMap((item) => unknownIn(item, path));
    if (!isRecord(value)) return numberOf(value) ? [`the usage field ${preview(path)}`] : [];
    return Object.entries(value).flatMap(([key, field]) => unknownIn(field, path ? `${path}.${key}` : key));
  };
  return { has, unpriced: (usage) => unknownIn(usage, '') };
}

/** Groq answers with an HTTP error where the model's call is malformed. A retry that works does not undo that. */
export function droppedCallIn(errorBody: unknown): string | undefined {
  const { code, message } = fieldsOf(fieldsOf(errorBody).error);
  if (code !== 'tool_use_failed' || String(message).includes('did not call a tool')) return undefined;
  return `the provider dropped a tool call that the model had tried to make: ${preview(message, 200)}`;
}
