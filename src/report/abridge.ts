import type { Trace } from '../trace/trace.ts';
import { clip, whole } from '../util/format.ts';
import { isList, mapValues } from '../util/values.ts';

/** About how many characters of prompts, arguments and results an abridged trace keeps. */
export const ABRIDGED_CHARACTERS = 32_000;
const [LEAST_WIDTH, MOST_WIDTH] = [40, 2000];

/** About how long the data is as JSON. It stops counting once that is over `most`. */
export function sizeOf(data: unknown, most = Infinity): number {
  if (typeof data === 'string') return data.length + 3;
  if (typeof data !== 'object' || data === null) return 5;
  let size = 2;
  if (isList(data)) {
    for (let at = 0; at < data.length && size <= most; at++) size += sizeOf(data[at], most - size);
  } else {
    for (const key in data) {
      if (size > most) break;
      size += key.length + 3 + sizeOf((data as Record<string, unknown>)[key], most - size);
    }
  }
  return size;
}

/** A reportable trace with its long texts and values cut. All that the summary and the gate read stays as it is. */
export function abridged(trace: Trace, room = ABRIDGED_CHARACTERS): Trace {
  const values = 2 * trace.toolCalls.length + trace.messages.length + 2;
  const width = Math.min(MOST_WIDTH, Math.max(LEAST_WIDTH, Math.floor(room / values)));
  let cuts = 0;
  const cut = <Value>(value: Value): Value | string => {
    if (sizeOf(value, width) <= width) return value;
    cuts++;
    // A slice would keep the whole of a long text in memory.
    return Buffer.from(clip(typeof value === 'string' ? value : startOf(value, width), width)).toString();
  };
  const cutFields = <Holder extends object>(holder: Holder, ...names: (keyof Holder)[]): Holder => {
    const copy = { ...holder };
    for (const name of names) if (holder[name] !== undefined) copy[name] = cut(holder[name]) as never;
    return copy;
  };
  const cutError = <Holder extends Pick<Trace, 'error'>>(holder: Holder): Holder =>
    holder.error ? { ...holder, error: cutFields(holder.error, 'message') } : holder;
  const { workspace } = trace;
  const short: Trace = {
    ...cutError(cutFields(trace, 'input', 'output', 'text')),
    metadata: mapValues(trace.metadata, cut),
    messages: trace.messages.map((message) => cutFields(message, 'text')),
    tools: trace.tools.map(({ name, origin }) => ({ name, origin })),
    toolCalls: trace.toolCalls.map((call) => cutError(cutFields(call, 'args', 'requestedArgs', 'rawArgs', 'result'))),
    modelCalls: trace.modelCalls.map((call) => cutError(cutFields(call, 'text'))),
    attempts: trace.attempts.map((attempt) => cutFields(attempt, 'message')),
    ...(workspace && { workspace: { ...workspace, changes: workspace.changes.map((one) => cutFields(one, 'diff')) } }),
  };
  if (cuts === 0) return short;
  const reason =
    `this run is too large to embed whole, so its values are cut to ${whole(width)} characters here. ` +
    'They are whole in results.json, or in the file that the run was imported from.';
  return { ...short, gaps: [...trace.gaps, { missing: 'content', reason }] };
}

/** At least `width` characters of the value's JSON, if it has as many. The work is bounded by the width. */
function startOf(data: unknown, width: number): string {
  if (typeof data === 'string') return JSON.stringify(data.slice(0, Math.max(0, width)));
  if (typeof data !== 'object' || data === null) return String(data);
  let text = '';
  for (const key of isList(data) ? data.keys() : Object.keys(data)) {
    if (text.length > width) break;
    if (text) text += ',';
    if (typeof key === 'string') text += `${JSON.stringify(key)}:`;
    text += startOf((data as Record<string, unknown>)[key], width - text.length - 1);
  }
  return isList(data) ? `[${text}]` : `{${text}}`;
}
