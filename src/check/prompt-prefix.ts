// A request as a provider's cache sees it: its tools, then its system prompt, then its messages.
import { heldHistoryId, type RequestBody } from '../trace/sent.ts';
import { fieldLabel } from '../util/format.ts';
import { isList, isRecord, mapValues } from '../util/values.ts';

/** One tool, block of the system prompt or message. */
interface Part {
  path: string;
  value: unknown;
}

export interface Prompt {
  tools: Part[];
  system: Part[];
  messages: Part[];
  /** The provider holds the earlier messages, so the request has only the new ones. */
  isHeld: boolean;
}

/** The first place at which a request differs from an earlier one. `name` is the field there. */
export interface Change {
  path: string;
  name: string;
  before: unknown;
  after: unknown;
  isReordered?: true;
}

const TOOLS = ['tools', 'functions', 'toolConfig'];
const SYSTEM = ['cachedContent', 'system', 'instructions', 'systemInstruction', 'system_instruction'];
const MESSAGES = ['messages', 'input', 'contents', 'prompt'];
const MARKERS = new Set(['cache_control', 'cacheControl', 'cachePoint', 'prompt_cache_breakpoint']);
/** Schemas and arguments reach the model as they are written, so the order of their keys counts. */
const VERBATIM = new Set(['input_schema', 'inputSchema', 'parameters', 'parametersJsonSchema', 'input', 'args']);

/** Gives a reader that reads each distinct part once, so that equal parts stay the same object. */
export function promptReader(): (body: RequestBody) => Prompt {
  const known = new Map<unknown, unknown>();
  const read = (part: unknown): unknown => known.get(part) ?? known.set(part, cached(part)).get(part);
  return (body) => {
    const fields = mapValues(body, (field) => (isList(field) ? field.map(read) : read(field)));
    const { toolConfig, input } = fields;
    const lists: Record<string, unknown> = {
      ...fields,
      toolConfig: isRecord(toolConfig) ? toolConfig.tools : undefined,
      input: typeof input === 'string' ? [{ role: 'user', content: input }] : input,
    };
    const parts = (names: string[]): Part[] => names.flatMap((name) => partsOf(name, lists[name]));
    return {
      // A deferred tool is left out of the prefix until the model finds it.
      tools: parts(TOOLS).filter(({ value }) => !isRecord(value) || value.defer_loading !== true),
      system: parts(SYSTEM),
      messages: parts(MESSAGES),
      isHeld: heldHistoryId(fields) !== undefined,
    };
  };
}

function partsOf(field: string, value: unknown): Part[] {
  if (!isList(value)) return value == null ? [] : [{ path: field, value }];
  return value.flatMap((item, index) => (item === undefined ? [] : { path: `${field}[${index}]`, value: item }));
}

/** A value without cache markers and empty fields, and with a plain text block as its text. */
function cached(value: unknown): unknown {
  if (isList(value)) return value.map(cached).filter((item) => item !== undefined);
  if (!isRecord(value)) return value ?? undefined;
  const fields = mapValues(value, (field, key) => {
    if (MARKERS.has(key)) return undefined;
    return VERBATIM.has(key) ? field : cached(key === 'content' && typeof field === 'string' ? [field] : field);
  });
  const entries = Object.entries(fields).filter(([, field]) => field !== undefined);
  const isText = entries.length === 2 && /^(input_|output_)?text$/.test(String(fields.type)) && 'text' in fields;
  if (isText) return fields.text;
  // An object that held only a marker goes with it.
  return entries.length === 0 && Object.keys(value).length > 0 ? undefined : Object.fromEntries(entries);
}

/** Nothing, if `after` starts with `before`. */
export function firstChange(before: Prompt, after: Prompt): Change | undefined {
  for (const section of ['tools', 'system', 'messages'] as const) {
    const [old, now] = [before[section], after[section]];
    const isHistory = section === 'messages';
    if (isHistory && (before.isHeld || after.isHeld)) break;
    for (let index = 0; index < (isHistory ? old.length : Math.max(old.length, now.length)); index++) {
      const [was, is] = [old[index]?.value, now[index]?.value];
      const { path } = (now[index] ?? old[index])!;
      const isLast = isHistory && index === old.length - 1;
      const change = changeIn({ path, name: '', before: was, after: isLast ? withoutAdded(was, is) : is }, false);
      if (change) return change;
    }
  }
  return undefined;
}

/** Blocks that are added to the last message come after all that was cached. */
function withoutAdded(before: unknown, after: unknown): unknown {
  if (!isRecord(before) || !isRecord(after)) return after;
  return mapValues(after, (field, key) => {
    const old = before[key];
    return isList(field) && isList(old) ? field.slice(0, old.length) : field;
  });
}

function changeIn(place: Change, isVerbatim: boolean): Change | undefined {
  const { path, name, before, after } = place;
  if (before === after) return undefined;
  if (isList(before) && isList(after)) {
    for (let index = 0; index < Math.max(before.length, after.length); index++) {
      // A lone text may have been sent as a string, which has no index.
      const isLoneText = before.length === 1 && after.length === 1 && typeof after[0] === 'string';
      const inner = isLoneText ? path : `${path}[${index}]`;
      const change = changeIn({ path: inner, name, before: before[index], after: after[index] }, isVerbatim);
      if (change) return change;
    }
    return undefined;
  }
  if (!isRecord(before) || !isRecord(after)) return place;
  const [oldKeys, keys] = [Object.keys(before), Object.keys(after)];
  // Another name or role says more than the first word that differs below it.
  const labels = isVerbatim ? [] : ['role', 'name'];
  for (const key of new Set([...labels, ...oldKeys, ...keys])) {
    const inner = { path: `${path}.${fieldLabel(key)}`, name: key, before: before[key], after: after[key] };
    const change = changeIn(inner, isVerbatim || VERBATIM.has(key));
    if (change) return change;
  }
  const isReordered = isVerbatim && keys.some((key, index) => key !== oldKeys[index]);
  return isReordered ? { ...place, before: oldKeys, after: keys, isReordered } : undefined;
}
