import { CannotTellError } from '../../errors/errors.ts';
import { callsOf, type Gap, type Message, type ToolCall, type Trace } from '../../trace/trace.ts';
import { addTo } from '../../util/values.ts';
import { assertKnownFields } from '../known-fields.ts';
import { literalName, type Pattern } from '../pattern.ts';
import type { KeyReader } from './keys.ts';

/**
 * The state of one clause. It reads on in a `History` whenever it is asked, so the same machine judges a finished trace
 * and a call that is about to run.
 */
export interface Machine {
  /** Says why the call breaks the clause, or returns nothing. It throws if it cannot tell. */
  objection(call: ToolCall, index: number): string | undefined;
  /** Has the call use up its part of a cap, or an approval. The function that it returns gives that back. */
  count?(call: ToolCall, index: number): (() => void) | undefined;
}

/** Calls by their places, in all and by tool. The lists only grow. */
export class CallLists {
  private readonly all: number[] = [];
  private readonly byName = new Map<string, number[]>();

  add(name: string, index: number): void {
    this.all.push(index);
    addTo(this.byName, name, index);
  }

  /** The calls that may match. */
  of(pattern: Pattern): readonly number[] {
    const name = literalName(pattern);
    if (name === undefined) return this.all;
    if (!this.byName.has(name)) this.byName.set(name, []);
    return this.byName.get(name)!;
  }
}

/** What has happened so far, in a finished trace or in a run that is under way. */
export abstract class History {
  /** In the order of `toolCalls`. */
  readonly requested = new CallLists();
  readonly userMessages: Message[] = [];
  private readonly checkedKeys = new Set<KeyReader>();

  abstract readonly input: unknown;
  abstract get gaps(): readonly Gap[];
  abstract at(index: number): ToolCall;
  /** The calls that may match, in the order in which they finished. The list grows. */
  abstract ended(pattern: Pattern): readonly number[];
  /** Whether a call may yet run or end. */
  abstract isOpen(index: number): boolean;
  /** In a run that is under way, this takes time for each call so far. */
  abstract trace(): Trace;

  assertNoGap(missing: Gap['missing']): void {
    const gap = this.gaps.find((one) => one.missing === missing);
    if (gap) throw new CannotTellError(gap.reason);
  }

  /** Why a call without its key breaks a rule. A key that is a slip for a real argument is misuse instead. */
  missingKey(reader: KeyReader, call: ToolCall): string {
    for (const path of this.checkedKeys.has(reader) ? [] : reader.names) {
      const args = path.split('.').reduceRight<unknown>((inner, key) => ({ [key]: inner }), true);
      assertKnownFields({ name: call.name, args }, this.trace());
    }
    this.checkedKeys.add(reader);
    return `it has no ${reader.label}`;
  }

  protected addFinished(calls: readonly ToolCall[], messages: readonly Message[]): void {
    for (let index = 0; index < calls.length; index++) this.requested.add(calls[index]!.name, index);
    for (const message of messages) if (message.role === 'user') this.userMessages.push(message);
  }
}

/** A finished trace, indexed once for all the rules. */
export class TraceHistory extends History {
  readonly calls: readonly ToolCall[];
  readonly input: unknown;
  private readonly whole: Trace;

  constructor(trace: Trace) {
    super();
    this.whole = trace;
    this.input = trace.input;
    this.calls = callsOf(trace);
    this.addFinished(this.calls, trace.messages);
  }

  get gaps(): readonly Gap[] {
    return this.whole.gaps;
  }

  at(index: number): ToolCall {
    return this.calls[index]!;
  }

  ended(pattern: Pattern): readonly number[] {
    return inOrderOfEnd(this.requested.of(pattern), this.calls);
  }

  isOpen(): boolean {
    return false;
  }

  trace(): Trace {
    return this.whole;
  }
}

export function inOrderOfEnd(places: readonly number[], calls: readonly ToolCall[]): number[] {
  const ended = places.filter((index) => calls[index]!.finishedTick !== null);
  return ended.sort((a, b) => calls[a]!.finishedTick! - calls[b]!.finishedTick!);
}

/** Reads a growing list once, from where it last stopped. */
export class Cursor<Item> {
  private readonly items: readonly Item[];
  private next = 0;

  constructor(items: readonly Item[]) {
    this.items = items;
  }

  /** Stops at the first item for which `take` returns false. That item, or one on which it throws, comes again. */
  read(take: (item: Item) => boolean | void): void {
    while (this.next < this.items.length && take(this.items[this.next]!) !== false) this.next++;
  }
}

/** Arguments too broken to run cannot repeat or undo anything, whichever key they meant. */
export function wasRejected(call: ToolCall): boolean {
  return call.status === 'invalid' && call.executed !== true;
}

/** Whether a call was turned down before it reached its tool, or a double that stands for the tool. */
export function wasRefused({ status, executed, stubbed, fault }: ToolCall): boolean {
  if (status === 'ok' || stubbed || fault !== undefined) return false;
  return executed === null ? status === 'denied' || status === 'invalid' : !executed;
}
