import { CannotTellError } from '../../errors/errors.ts';
import type { ToolCall, Trace } from '../../trace/trace.ts';
import { findUnknown, isUnknown, kindOf, readJson } from '../../util/values.ts';
import { lacking, MAY_HAVE_FAILED } from '../pattern.ts';
import { assertNoGap } from '../verdict.ts';
import type { IndexedTrace, Objection } from './indexed-trace.ts';
import { type KeyReader, previewKey } from './keys.ts';
import { TextIndex } from './text-index.ts';

/** Where the agent was shown something: a user's message, or the result of `call`. */
interface Source {
  tick: number;
  call?: ToolCall;
}

/** The first source of a value, of each kind. */
interface Origins {
  sure?: Source;
  /** It may have failed, or its arguments are not held, so that it may be an echo. */
  unsure?: Source;
  echo?: Source;
}

/** For `groundedIn`. A failed call's result does not count, nor a value that the call itself was given. */
export function groundingObjection(argument: KeyReader, indexed: IndexedTrace): Objection {
  const { trace } = indexed;
  const results = trace.toolCalls
    .filter((call) => call.status === 'ok' && call.result !== undefined)
    .sort((a, b) => a.finishedTick! - b.finishedTick!);
  const shown = new Shown(trace, results);

  let firstUnheld: ToolCall | null | undefined;
  return (call) => {
    const value = argument.read(call);
    if (value === undefined) return indexed.missingKey(argument, call);
    const unheld = findUnknown(value);
    if (unheld) throw lacking(call, unheld);
    const isEarlier = (source: Source | undefined): boolean => source !== undefined && source.tick < call.requestedTick;
    const open = leavesOf(value).filter((leaf) => !shown.grounds(leaf, call.requestedTick));
    if (open.length === 0) return undefined;

    const invented = open.find((leaf) => !isEarlier(shown.originsOf(leaf).unsure));
    if (invented === undefined) throw whyUnsure(shown.originsOf(open[0]!).unsure!.call!);
    assertNoGap(trace, 'content');
    if (firstUnheld === undefined) firstUnheld = results.find(({ result }) => findUnknown(result)) ?? null;
    if (firstUnheld && firstUnheld.finishedTick! < call.requestedTick) {
      throw lacking(firstUnheld, findUnknown(firstUnheld.result)!);
    }
    const what = `${argument.label} ${previewKey(argument, typeof value === 'object' ? invented : value)}`;
    const { echo } = shown.originsOf(invented);
    return isEarlier(echo)
      ? `${what} is in no user message, and the result of ${echo!.call!.name} only echoes it from that call's arguments`
      : `${what} is in no user message and no earlier result`;
  };
}

function whyUnsure(call: ToolCall): CannotTellError {
  return call.mayHaveFailed
    ? new CannotTellError(`${call.name} ${MAY_HAVE_FAILED}`)
    : lacking(call, findUnknown(argumentsOf(call))!);
}

const argumentsOf = ({ args, requestedArgs, rawArgs }: ToolCall): unknown[] =>
  [args, requestedArgs, rawArgs].filter((given) => given !== undefined);

/** What an agent had been shown, and when. */
class Shown {
  private readonly texts = new TextIndex<Source>();
  private readonly origins = new Map<string, Origins>();
  private readonly given = new Map<ToolCall, { texts: TextIndex<true>; isSure: boolean }>();

  constructor({ messages, input }: Trace, results: readonly ToolCall[]) {
    const said = messages.filter(({ role }) => role === 'user');
    for (const { text, tick } of said) this.texts.add(text, { tick });
    // An input that is not text, such as `{ orderId }`, is still what the user said. A list may hold later turns.
    if (said.length === 0 && input != null && !Array.isArray(input)) {
      for (const leaf of leavesOf(input)) this.texts.add(leaf, { tick: 0 });
    }
    for (const call of results) {
      const source = { tick: call.finishedTick!, call };
      for (const text of textsIn(call.result)) this.texts.add(text, source);
    }
  }

  grounds(value: string, tick: number): boolean {
    // Most values are a whole field of a result, and then no result need be cut into tokens.
    const first = this.origins.has(value) ? undefined : this.texts.firstWith(value);
    if (first && first.tick < tick && this.kindOf(first, value) === 'sure') return true;
    return (this.originsOf(value).sure?.tick ?? Infinity) < tick;
  }

  originsOf(value: string): Origins {
    const known = this.origins.get(value);
    if (known) return known;
    const origins: Origins = {};
    for (const source of [...this.texts.holding(value)].sort((a, b) => a.tick - b.tick)) {
      origins[this.kindOf(source, value)] ??= source;
      if (origins.sure) break;
    }
    this.origins.set(value, origins);
    return origins;
  }

  private kindOf({ call }: Source, value: string): keyof Origins {
    if (!call) return 'sure';
    if (!this.given.has(call)) {
      const texts = new TextIndex<true>();
      for (const text of argumentsOf(call).flatMap(textsIn)) texts.add(text, true);
      this.given.set(call, { texts, isSure: !call.mayHaveFailed && !findUnknown(argumentsOf(call)) });
    }
    const { texts, isSure } = this.given.get(call)!;
    if (texts.holding(value).size > 0) return 'echo';
    return isSure ? 'sure' : 'unsure';
  }
}

/** The keys and values of a result or of arguments. JSON text counts as what it holds too. */
function textsIn(value: unknown): string[] {
  return leavesOf(value, true).flatMap((text) => {
    const parsed = /^[[{]/.test(text) ? readJson(text) : undefined;
    return parsed === undefined ? [text] : [text, ...leavesOf(parsed, true)];
  });
}

function leavesOf(value: unknown, withKeys = false, leaves: string[] = []): string[] {
  if (typeof value !== 'object') leaves.push(`${value as string | undefined}`);
  else if (value === null || ArrayBuffer.isView(value) || isUnknown(value)) return leaves;
  else if (kindOf(value) === 'Date') leaves.push((value as Date).toJSON() ?? 'Invalid Date');
  else if (Symbol.iterator in value) for (const item of value as Iterable<unknown>) leavesOf(item, withKeys, leaves);
  else leavesOf(withKeys ? Object.entries(value) : Object.values(value), withKeys, leaves);
  return leaves;
}
