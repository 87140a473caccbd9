import { assertFunction, assertOneOf, assertOptions } from '../../errors/options.ts';
import { isSecretName, REDACTED } from '../../redact/credentials.ts';
import { displayRedactor, redactText } from '../../redact/redactor.ts';
import { encode } from '../../trace/stored.ts';
import type { ToolCall, Trace, TraceError } from '../../trace/trace.ts';
import { clip, count } from '../../util/format.ts';
import { isList, isUnknown, mapValues, setOwn, TAG, type Unknown, unknown } from '../../util/values.ts';
import type { SinkOptions } from './losses.ts';
import { errorType, type Masker } from './masker.ts';
import { hasFields, isDataKey, isKeyedByArguments, MAX_KEYS, sizeOf } from './shape.ts';

/** Where a piece of content comes from. */
export interface ContentPlace {
  part: 'input' | 'output' | 'message' | 'args' | 'result' | 'error' | 'metadata';
  tool?: string | undefined;
  /** The name of the field that holds it. */
  key?: string | undefined;
}

/** Options of the sinks that can hold content. */
export interface ContentOptions extends SinkOptions {
  /** `none`, the default, keeps only keys, lengths and sizes. `preview` keeps the first 200 characters of each value. */
  content?: 'none' | 'preview' | 'full' | undefined;
  /** `withheld` keeps only the length of an error's message. By default it is `masked`, or kept as `content` says. */
  errorText?: 'masked' | 'withheld' | undefined;
  /** Sees each string and number, as text, before it is kept or shortened. Returns what to keep in its place. */
  redact?: ((text: string, place: ContentPlace) => string) | undefined;
}

const PREVIEW_WIDTH = 200;

// A value that was changed is stored as unknown, since a check on its new text could pass falsely.
const CHANGED = /^(redacted|shortened): /;
const changed = (how: 'redacted' | 'shortened', text: string): unknown => unknown(`${how}: ${text}`);

export const wasRedacted = ({ reason }: Unknown): boolean => reason.startsWith('redacted: ');

/** Stored content for reading, with the text that is left of each changed value in its place. */
export function readable(value: unknown): unknown {
  if (isUnknown(value)) return CHANGED.test(value.reason) ? value.reason.replace(CHANGED, '') : `[${value.reason}]`;
  if (isList(value)) return value.map(readable);
  return hasFields(value) ? mapValues(value, readable) : value;
}

/** Decides how much of a run's content one sink gets. */
export class Privacy {
  readonly content: NonNullable<ContentOptions['content']>;
  private readonly keepsErrors: boolean;
  private readonly redact: ContentOptions['redact'];

  constructor(options: ContentOptions, owner: string) {
    assertOptions(options, ['content', 'errorText', 'redact', 'onError'], owner);
    const { content = 'none', errorText = 'masked', redact } = options;
    assertOneOf(content, ['none', 'preview', 'full'], 'content');
    assertOneOf(errorText, ['masked', 'withheld'], 'errorText');
    if (redact !== undefined) assertFunction(redact, 'redact');
    this.content = content;
    this.keepsErrors = errorText === 'masked';
    this.redact = redact;
    displayRedactor().addFromEnvironment();
  }

  /** Content may repeat a credential that a call took or gave. */
  learn(calls: readonly ToolCall[]): void {
    if (this.content !== 'none') displayRedactor().addFromCalls(calls);
  }

  /** A snapshot in its stored form, with an `Unknown` for each part that is left out or changed. */
  value(value: unknown, place: ContentPlace): unknown {
    if (value === undefined || isUnknown(value)) return value;
    if (this.content === 'none') return canKeepKeys(value) ? mapValues(value, withheld) : withheld(value);
    const cleaned = this.clean(encode(value), place);
    return this.content === 'full' ? cleaned : shortened(cleaned);
  }

  result(call: ToolCall): unknown {
    if (this.content === 'none' && isKeyedByArguments(call)) return withheld(call.result);
    return this.value(call.result, { part: 'result', tool: call.name });
  }

  text(text: string, place: ContentPlace): string {
    if (this.content === 'none') return withheldText(text);
    const cleaned = this.cleanText(text, place);
    return this.content === 'full' ? cleaned : clip(cleaned, PREVIEW_WIDTH);
  }

  error(error: TraceError, masker: Masker, call?: ToolCall): TraceError {
    const place = { part: 'error', tool: call?.name } as const;
    const name = errorType(error, call);
    if (!this.keepsErrors) return { name, message: withheldText(error.message) };
    if (this.content === 'none') return { name, message: this.cleanText(masker.text(error.message, call), place) };
    // A hook that goes by a field's name cannot find that field's value in a sentence.
    const args = call && JSON.stringify(this.clean(encode(call.args), { ...place, part: 'args' }) ?? null);
    const shown = args?.includes('"redacted: ') ? { name, message: masker.text(error.message, call) } : error;
    return { name: this.text(shown.name, place), message: this.text(shown.message, place) };
  }

  /** A run often fails with the error of one of its calls, and so quotes that call's arguments. */
  runError({ error, toolCalls }: Trace, masker: Masker): TraceError | null {
    if (!error) return null;
    const cause = toolCalls.findLast((call) => call.error?.message && error.message.includes(call.error.message));
    return this.error(error, masker, cause);
  }

  /** One of tracespec's own sentences, which may pass on an error's message. */
  reason(reason: string, masker: Masker): string {
    return this.keepsErrors
      ? masker.reason(reason)
      : "the sink withholds the reason, since it has `errorText: 'withheld'`.";
  }

  private clean(value: unknown, place: ContentPlace): unknown {
    if (typeof value === 'string' || typeof value === 'number') {
      const text = this.cleanText(String(value), place);
      return text === String(value) ? value : changed('redacted', text);
    }
    if (isList(value)) {
      // Headers and maps come as pairs of a name and a value.
      const [name] = value;
      const isPair = value.length === 2 && typeof name === 'string' && isSecretName(name);
      return value.map((item, index) => this.clean(item, isPair && index === 1 ? { ...place, key: name } : place));
    }
    if (!hasFields(value)) return value;
    if (!(TAG in value)) return this.cleanFields(value, place);
    const inside = this.clean(value.value, place);
    const isCollection = /^(Set|Map|Object)$/.test(value[TAG] as string);
    if (isCollection || JSON.stringify(inside) === JSON.stringify(value.value)) return { ...value, value: inside };
    return changed('redacted', String(readable(inside)));
  }

  private cleanFields(fields: Record<string, unknown>, place: ContentPlace): unknown {
    const cleaned: Record<string, unknown> = {};
    let isRenamed = false;
    for (const [key, field] of Object.entries(fields)) {
      const name = isDataKey(key) ? this.cleanText(key, place) : key;
      isRenamed ||= name !== key;
      setOwn(cleaned, name, this.clean(field, { ...place, key }));
    }
    return isRenamed ? changed('redacted', JSON.stringify(readable(cleaned))) : cleaned;
  }

  private cleanText(text: string, place: ContentPlace): string {
    if (place.key !== undefined && isSecretName(place.key)) return REDACTED;
    const scrubbed = redactText(text);
    if (!this.redact) return scrubbed;
    try {
      const kept: unknown = this.redact(scrubbed, place);
      return typeof kept === 'string' ? kept : REDACTED;
    } catch {
      return REDACTED;
    }
  }
}

/** With some of its keys left out an object would seem to lack them, so then none is kept. */
function canKeepKeys(value: unknown): value is Record<string, unknown> {
  if (!hasFields(value)) return false;
  const keys = Object.keys(value);
  return keys.length <= MAX_KEYS && !keys.some((key) => key === TAG || isDataKey(key));
}

const withheldText = (text: string): string => `[withheld, ${count(text.length, 'character')}]`;

const ofSize = (bytes: number): Unknown => unknown(`withheld, ${count(bytes, 'byte')}`);
/** By size. Most values are small, so their wording is made once. */
const small: Unknown[] = [];

function withheld(value: unknown): unknown {
  if (value === undefined || isUnknown(value)) return value;
  const size = sizeOf(value)!;
  return size < 1000 ? (small[size] ??= ofSize(size)) : ofSize(size);
}

/** The fields of an object share the preview's width. */
function shortened(stored: unknown): unknown {
  let room = PREVIEW_WIDTH;
  const fit = (value: unknown): unknown => {
    if (value === undefined) return value;
    const shown = readable(value);
    const text = typeof shown === 'string' ? shown : JSON.stringify(shown);
    const left = room;
    room -= text.length;
    if (room >= 0) return value;
    return left > 1 ? changed('shortened', clip(text, left)) : withheld(shown);
  };
  return canKeepKeys(stored) ? mapValues(stored, fit) : fit(stored);
}
