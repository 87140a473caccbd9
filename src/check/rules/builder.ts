// The types of `rule`.
import type { ToolCall, Trace } from '../../trace/trace.ts';
import type { ArgsOf, CallPattern, ResultOf } from '../typed.ts';
import type { Key, Loose, Same } from './keys.ts';
import type { Rule } from './rule.ts';

type OrLoose<Type> = unknown extends Type ? Loose : Type;

type CallNamed<Tools, Name> = Name extends keyof Tools
  ? ToolCall<OrLoose<ArgsOf<Tools, Name>>, OrLoose<ResultOf<Tools, Name>>>
  : ToolCall<Loose, Loose>;

/** The call that a pattern matches, with the types of its tool where the pattern names one. */
type CallOf<Tools, Given> = CallNamed<Tools, Given extends { name: infer Name } ? Name : Given>;

/** What `after` takes. */
export interface AfterOptions<Call extends ToolCall, Other extends ToolCall, Tools = unknown> {
  /** The key that the two calls must share. */
  same?: Same<Call, Other>;
  /** What else must be true of the two. It returns true, or asserts. */
  where?: (call: Call, other: Other) => boolean | void;
  /** One call of `other` serves one call. */
  once?: boolean;
  /** A call of `other` stops counting once a call like this has come after it. */
  voidedBy?: CallPattern<Tools>;
}

/** What `rule.every(pattern)` can go on to demand. */
export interface RuleBuilder<Tools = unknown, Call extends ToolCall = ToolCall<Loose, Loose>> {
  /** A call of `other` had ended ok before this one was requested. */
  after<const Other extends CallPattern<Tools>>(
    other: Other,
    options?: AfterOptions<Call, CallOf<Tools, Other>, Tools>,
  ): Rule;
  /** A call of `other` is requested after this one has finished, and ends ok. */
  followedBy<const Other extends CallPattern<Tools>>(
    other: Other,
    options?: { same?: Same<Call, CallOf<Tools, Other>> },
  ): Rule;
  /** No call of `other` that may have run was requested earlier, not even in the same reply. */
  notAfter<const Other extends CallPattern<Tools>>(
    other: Other,
    options?: { same?: Same<Call, CallOf<Tools, Other>> },
  ): Rule;
  /** There are at most `limit` such calls, in all or for each key. */
  atMost(limit: number, options?: { per?: Key<Call> }): Rule;
  /** The amounts of such calls add up to at most `limit`, in all or for each key. */
  sumAtMost(amount: Key<Call>, limit: number, options?: { per?: Key<Call> }): Rule;
  /** The latest user message matches. */
  afterUserSaid(said: RegExp | ((text: string) => boolean | void)): Rule;
  /** It does not run unless its approval was granted. */
  approved(): Rule;
  /**
   * That argument appeared whole in a user message, or in an earlier result that ended ok and did not just echo it. With
   * `from`, only those sources count.
   */
  groundedIn(argument: Key<Call>, options?: { from?: readonly ('user' | CallPattern<Tools>)[] }): Rule;
  /** Its arguments, or those `in` one key, hold no value from an earlier result of `source`, unless the user gave it too. */
  takesNothingFrom(source: CallPattern<Tools> | readonly CallPattern<Tools>[], options?: { in?: Key<Call> }): Rule;
  /** The predicate returns true, or its assertions hold. */
  satisfies<Args = Call['args']>(
    predicate: (call: ToolCall<Args, Call['result']>, trace: Trace) => boolean | void,
  ): Rule;
}

/** Starts rules, on any tools or on those of one set. */
export interface Rules<Tools = unknown> {
  /** No call matches, whatever its status. */
  readonly never: (pattern: CallPattern<Tools>) => Rule;
  /** Starts a rule on each call that matches. It passes when none does. */
  every<const Given extends CallPattern<Tools>>(pattern: Given): RuleBuilder<Tools, CallOf<Tools, Given>>;
  /** The same, with names, arguments and results typed from these tools: `rule.for(tools)` or `rule.for<Tools>()`. */
  for<Set extends object>(tools?: Set): Rules<Set>;
}
