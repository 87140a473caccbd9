import { assertFunction, assertOneOf, assertOptions } from '../../errors/options.ts';
import { credentialByName, REDACTED } from '../../redact/credentials.ts';
import { type DataMapper, mapData } from '../../redact/map-data.ts';
import { displayRedactor, redactText } from '../../redact/redactor.ts';
import { encode } from '../../trace/stored.ts';
import type { Gap, ToolCall, Trace, TraceError } from '../../trace/trace.ts';
import { clip, count } from '../../util/format.ts';
import { isList, isUnknown, mapValues, TAG, type Unknown, unknown } from '../../util/values.ts';
import { hasFields, isDataKey, isKeyedByArguments, MAX_KEYS, sizeOf } from './shape.ts';
import { toolsOf, UNKNOWN_NAME, withheldError, withheldText } from './shape.ts';
import type { RunInfo, SinkOptions } from './sink.ts';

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
  /** `withheld` keeps only an error's class and length, whatever `content` says. `masked` is the same as not giving it. */
  errorText?: 'masked' | 'withheld' | undefined;
  /** Sees each string and number, as text, before it is kept or shortened. Returns what to keep in its place. */
  redact?: ((text: string, place: ContentPlace) => string) | undefined;
}

const PREVIEW_WIDTH = 200;

const NAME_WITHHELD: Gap = {
  missing: 'calls',
  reason: "the sink withholds the name of a tool that the model made up. Give it `content: 'preview'`.",
};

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

/** The same, with what is no string as JSON. */
export function asText(value: unknown): string {
  const shown = readable(value);
  return typeof shown === 'string' ? shown : JSON.stringify(shown);
}

/** Decides how much of a run's content one sink gets. */
export class ContentPolicy {
  readonly content: NonNullable<ContentOptions['content']>;
  private readonly keepsErrorText: boolean;
  private readonly redact: ContentOptions['redact'];

  constructor(options: ContentOptions, owner: string) {
    assertOptions(options, ['content', 'errorText', 'redact', 'onError'], owner);
    const { content = 'none', errorText = 'masked', redact } = options;
    assertOneOf(content, ['none', 'preview', 'full'], 'content');
    assertOneOf(errorText, ['masked', 'withheld'], 'errorText');
    if (redact !== undefined) assertFunction(redact, 'redact');
    this.content = content;
    this.keepsErrorText = content !== 'none' && errorText !== 'withheld';
    this.redact = redact;
    // An application may take a credential out of its environment once it has started.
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

  /** A name that the model made up is the model's own text, and so is content. */
  toolName({ name, status }: ToolCall, run: Pick<RunInfo, 'hasTool'>): string {
    if (status === 'ok') return name;
    if (status !== 'invalid' || run.hasTool(name)) return clip(redactText(name), 128);
    return this.content === 'none' ? UNKNOWN_NAME : clip(this.cleanText(name, { part: 'message' }), 128);
  }

  error(error: TraceError, call?: ToolCall): TraceError {
    if (!this.keepsErrorText || (call && this.redactsArguments(call))) return withheldError(error, call);
    const place = { part: 'error', tool: call?.name } as const;
    return { name: this.text(error.name, place), message: this.text(error.message, place) };
  }

  /** A run often fails with the error of one of its calls, and so quotes that call's arguments. */
  runError({ error, toolCalls }: Trace): TraceError | null {
    if (!error) return null;
    const cause = toolCalls.findLast((call) => call.error?.message && error.message.includes(call.error.message));
    return this.error(error, cause);
  }

  /** The run's own gaps, and one where a check on a tool's name could otherwise pass falsely. */
  gaps(trace: Trace): Gap[] {
    const gaps = trace.gaps.map(({ missing, reason }) => ({ missing, reason: this.reason(reason) }));
    const run = toolsOf(trace);
    return trace.toolCalls.some((call) => this.toolName(call, run) === UNKNOWN_NAME) ? [...gaps, NAME_WITHHELD] : gaps;
  }

  /** Why there is a gap, or no price or verdict. It may quote an error or a reply. */
  reason(reason: string): string {
    if (this.keepsErrorText) return this.text(reason, { part: 'error' });
    const setting = this.content === 'none' ? "content: 'none'" : "errorText: 'withheld'";
    return `the sink withholds the reason, since it has \`${setting}\`.`;
  }

  /** What is redacted by its field's name cannot be found in a sentence that quotes it. */
  private redactsArguments({ name, args }: ToolCall): boolean {
    return JSON.stringify(this.clean(encode(args), { part: 'args', tool: name }) ?? null).includes('"redacted: ');
  }

  /** Nothing reads a sink's content as its input, so a value that may be a credential goes too. */
  private clean(stored: unknown, place: ContentPlace): unknown {
    const at = (key: string | undefined): ContentPlace => (key === undefined ? place : { ...place, key });
    const mapper: DataMapper = {
      readsAllPairs: true,
      value: (value, { key, name }) => {
        const isSecret = [name, key ?? ''].some((one) => credentialByName(value, one) !== 'no');
        const text = isSecret ? REDACTED : this.cleanText(String(value), at(key));
        return text === String(value) ? value : text;
      },
      label: (text, { key }) => (isDataKey(text) ? this.cleanText(text, at(key)) : text),
      mark: (part) => changed('redacted', asText(part)),
    };
    return mapData(stored, mapper, { key: place.key, name: place.key ?? '' });
  }

  private cleanText(text: string, place: ContentPlace): string {
    const redacted = redactText(text);
    if (!this.redact) return redacted;
    try {
      const kept: unknown = this.redact(redacted, place);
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

function withheld(value: unknown): unknown {
  return value === undefined || isUnknown(value) ? value : unknown(`withheld, ${count(sizeOf(value)!, 'byte')}`);
}

/** The fields of an object share the preview's width. */
function shortened(stored: unknown): unknown {
  let room = PREVIEW_WIDTH;
  const fit = (value: unknown): unknown => {
    if (value === undefined) return value;
    const text = asText(value);
    const left = room;
    room -= text.length;
    if (room >= 0) return value;
    return left > 1 ? changed('shortened', clip(text, left)) : withheld(readable(value));
  };
  return canKeepKeys(stored) ? mapValues(stored, fit) : fit(stored);
}
