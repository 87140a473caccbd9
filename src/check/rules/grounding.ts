import { CannotTellError } from '../../errors/errors.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { findUnknown } from '../../util/values.ts';
import { lacking, MAY_HAVE_FAILED } from '../pattern.ts';
import type { ClauseOf } from './clause.ts';
import { matchOf } from './earlier-calls.ts';
import { Cursor, type History, type Machine } from './history.ts';
import { previewKey } from './keys.ts';
import { phraseOf, PhraseIndex } from './phrase-index.ts';
import { textsIn, keysAndValuesOf, userTextReader } from './texts.ts';

/** Where the agent was shown something: a user's message, or the result of `call`. */
interface Source {
  tick: number;
  call?: ToolCall;
  index?: number;
  /** Why it is not known whether the rule lets this call count. */
  doubt?: CannotTellError | undefined;
  /** What the call was given. */
  given?: PhraseIndex<true>;
}

/** The first source of a value, of each kind. */
interface Origins {
  sure?: Source;
  /** It may have failed, or its arguments are not held, so that it may be an echo. */
  unsure?: Source;
  echo?: Source;
}

/** Recipients may be given as the keys of an object. No field has an e-mail address or a URL for its name. */
const isAddress = (key: string): boolean => /^[^@\s]+@[^@\s]|:\/\//.test(key);

/** For `groundedIn`. A failed call's result does not count, nor a value that the call itself was given. */
export function groundingMachine({ argument, from }: ClauseOf<'groundedIn'>, history: History): Machine {
  const [said, results, others] = [new Shown(), new Shown(), new Shown()];
  const counting = from?.user === false ? [results] : [said, results];
  const readUser = userTextReader(history, (text, tick) => said.add([text], { tick }));
  const ended = new Cursor(history.ended({}));
  let firstUnheld: ToolCall | undefined;

  function takeResult(index: number): void {
    const call = history.at(index);
    if (call.status !== 'ok' || call.result === undefined) return;
    const matches = from?.calls.flatMap((pattern) => matchOf(pattern, call, index) ?? []);
    const doubt = matches?.every((match) => match.doubt) ? matches[0]?.doubt : undefined;
    const counts = matches?.length !== 0;
    (counts ? results : others).add(keysAndValuesOf(call.result), { tick: call.finishedTick!, call, index, doubt });
    if (counts && !firstUnheld && findUnknown(call.result)) firstUnheld = call;
  }

  return {
    objection(call) {
      const value = argument.read(call);
      if (value === undefined) return history.missingKey(argument, call);
      const unheld = findUnknown(value);
      if (unheld) throw lacking(call, unheld);
      readUser();
      ended.read(takeResult);
      const tick = call.requestedTick;
      const earlier = (source: Source | undefined): Source | undefined =>
        source && source.tick < tick ? source : undefined;
      const isGrounded = (leaf: string): boolean =>
        counting.some((shown) => earlier(shown.wholeField(leaf))) ||
        counting.some((shown) => earlier(shown.originsOf(leaf).sure));
      const open = textsIn(value, isAddress).filter((leaf) => !isGrounded(leaf));
      if (open.length === 0) return undefined;

      const invented = open.find((leaf) => !earlier(results.originsOf(leaf).unsure));
      if (invented === undefined) throw whyUnsure(results.originsOf(open[0]!).unsure!);
      history.assertNoGap('content');
      if (firstUnheld && firstUnheld.finishedTick! < tick) throw lacking(firstUnheld, findUnknown(firstUnheld.result)!);

      const what = `${argument.label} ${previewKey(argument, typeof value === 'object' ? invented : value)}`;
      const other = earlier(others.originsOf(invented).sure) ?? earlier(others.originsOf(invented).unsure);
      if (other) return `${what} first appeared in the result of call ${other.index! + 1}, ${other.call!.name}`;
      if (earlier(said.originsOf(invented).sure)) return `${what} came from the user, who is not among its sources`;
      const echo = earlier(results.originsOf(invented).echo) ?? earlier(others.originsOf(invented).echo);
      return echo
        ? `${what} is in no user message, and the result of ${echo.call!.name} only echoes it from that call's arguments`
        : `${what} is in no user message and no earlier result`;
    },
  };
}

function whyUnsure({ call, doubt }: Source): CannotTellError {
  if (doubt) return doubt;
  return call!.mayHaveFailed
    ? new CannotTellError(`${call!.name} ${MAY_HAVE_FAILED}`)
    : lacking(call!, findUnknown(argumentsOf(call!))!);
}

const argumentsOf = ({ args, requestedArgs, rawArgs }: ToolCall): unknown[] =>
  [args, requestedArgs, rawArgs].filter((given) => given !== undefined);

/** What an agent was shown by one kind of source. Sources are added in the order of their ticks. */
class Shown {
  private readonly texts = new PhraseIndex<Source>();
  private readonly searches = new Map<string, { phrase: string[]; next: number; origins: Origins }>();

  add(texts: readonly string[], source: Source): void {
    for (const text of texts) this.texts.add(text, source);
  }

  /** Most values are a whole field of a result, and then no result need be cut into tokens. */
  wholeField(value: string): Source | undefined {
    const first = this.texts.firstWith(value);
    return first && kindOf(first, value, phraseOf(value)) === 'sure' ? first : undefined;
  }

  originsOf(value: string): Origins {
    const search = this.searches.get(value) ?? { phrase: phraseOf(value), next: 0, origins: {} };
    this.searches.set(value, search);
    const { phrase, origins } = search;
    const note = (source: Source): boolean => {
      origins[kindOf(source, value, phrase)] ??= source;
      return origins.sure !== undefined;
    };
    // A value of nothing but punctuation has no tokens.
    const whole = phrase.length === 0 ? this.texts.firstWith(value) : undefined;
    if (whole) note(whole);
    else if (!origins.sure) search.next = this.texts.search(phrase, search.next, note);
    return origins;
  }
}

function kindOf(source: Source, value: string, phrase: readonly string[]): keyof Origins {
  const { call, doubt } = source;
  if (!call) return 'sure';
  if (!source.given) {
    source.given = new PhraseIndex();
    for (const text of keysAndValuesOf(argumentsOf(call))) source.given.add(text, true);
  }
  let isEcho = source.given.firstWith(value) !== undefined;
  if (!isEcho) source.given.search(phrase, 0, () => (isEcho = true));
  if (isEcho) return 'echo';
  return doubt || call.mayHaveFailed || findUnknown(argumentsOf(call)) ? 'unsure' : 'sure';
}
