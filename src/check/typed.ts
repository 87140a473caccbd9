import type { Absent } from './absent.ts';
import type { AsymmetricMatcher, Exact } from './compare.ts';
import type { CallFields } from './pattern.ts';

/** The tools of a trace, of a list of traces, or of a promise of either. */
export type ToolsOf<Received> = 0 extends 1 & Received ? unknown : ToolsOfValue<NonNullable<Awaited<Received>>>;
type ToolsOfValue<Value> = Value extends readonly (infer One)[]
  ? ToolsOfValue<One>
  : Value extends { readonly '~tools'?: infer Tools }
    ? Tools
    : unknown;

export type ToolName<Tools> = unknown extends Tools ? string : keyof Tools & string;

type BodyOf<Tool> = Tool extends (...params: never[]) => unknown
  ? Tool
  : Tool extends { execute?: infer Execute }
    ? Extract<Execute, (...params: never[]) => unknown>
    : never;
type ToolBody<Tools, Name> = Name extends keyof Tools ? BodyOf<Tools[Name]> : never;

/** A tool with positional parameters is matched against the model's object or their list, so it is left untyped. */
export type ArgsOf<Tools, Name> = [ToolBody<Tools, Name>] extends [never] ? unknown : ArgsOfBody<ToolBody<Tools, Name>>;
type ArgsOfBody<Body> = Body extends (first: infer First, ...rest: never[]) => unknown
  ? NonNullable<First> extends string | number | bigint | boolean | readonly unknown[]
    ? unknown
    : First
  : unknown;

export type ResultOf<Tools, Name> = [ToolBody<Tools, Name>] extends [never]
  ? unknown
  : ResultOfBody<ToolBody<Tools, Name>>;
type ResultOfBody<Body> = Body extends (...params: never[]) => infer Result ? Awaited<Result> : unknown;

/** What may stand for a value in a pattern: a part of it, a matcher or a predicate, at any depth. */
export type Expected<Value> = unknown extends Value
  ? Anything
  : Matching | Exact<Expected<Value>> | ((actual: Value) => boolean | void) | Partially<Value>;

/** The same as `unknown`, but a predicate inside it may compare its parameter without naming a type. */
type Anything =
  | {}
  | null
  | undefined
  | Exact<Anything>
  | ((actual: never) => boolean | void)
  | { readonly [key: string]: Anything };

/** A runner's matcher, which says nothing of the type that it matches. `exact` does. */
interface Matching extends AsymmetricMatcher {
  readonly '~exact'?: never;
}

/** Playwright's matchers are records of untyped values. They fit this type, and no literal with a plain field does. */
interface PlaywrightMatcher {
  readonly [key: string]: Matching;
}

type Partially<Value> = Value extends string
  ? Value | RegExp | PlaywrightMatcher
  : Value extends Date | RegExp | ReadonlySet<unknown> | ReadonlyMap<unknown, unknown> | Uint8Array
    ? Value | PlaywrightMatcher
    : Value extends readonly (infer Item)[]
      ? readonly Expected<Item>[] | PlaywrightMatcher
      : Value extends object
        ? { readonly [Key in keyof Value]?: Expected<Value[Key]> }
        : Value extends null | undefined
          ? Value
          : Value | PlaywrightMatcher;

type NameMatcher = RegExp | AsymmetricMatcher | PlaywrightMatcher;

/** The fields that every call has alike. */
export interface CommonFields extends Pick<CallFields, 'status' | 'executed' | 'approval'> {
  agent?: string | NameMatcher;
}

interface UntypedCall<Name> extends CommonFields {
  name?: Name | NameMatcher;
  args?: Anything;
  result?: Anything;
}

interface TypedCall<Name, Args, Result> extends CommonFields {
  name: Name;
  args?: Expected<Args>;
  result?: Expected<Result>;
}

/** A tool name, a RegExp on names, or the fields of a call, checked against the tools' types where there are any. */
export type CallPattern<Tools = unknown> = unknown extends Tools
  ? string | RegExp | Absent | UntypedCall<string>
  : | ToolName<Tools>
    | RegExp
    | Absent
    | UntypedCall<never>
    | { [Name in ToolName<Tools>]: TypedCall<Name, ArgsOf<Tools, Name>, ResultOf<Tools, Name>> }[ToolName<Tools>];
