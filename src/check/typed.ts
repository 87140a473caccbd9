import type { AsymmetricMatcher } from './compare.ts';
import type { CallFields } from './pattern.ts';

/** The tools of a trace, of a list of traces, or of a promise of either. */
export type ToolsOf<Received> = 0 extends 1 & Received ? unknown : ToolsOfValue<Awaited<Received>>;
type ToolsOfValue<Value> = Value extends readonly (infer One)[]
  ? ToolsOfValue<One>
  : Value extends { readonly '~tools'?: infer Tools }
    ? Tools
    : unknown;

export type ToolName<Tools> = unknown extends Tools ? string : keyof Tools & string;

type BodyOf<Tool> = Tool extends (...params: never[]) => unknown
  ? Tool
  : Tool extends { execute?: infer Execute }
    ? NonNullable<Execute>
    : never;
type ToolBody<Tools, Name> = Name extends keyof Tools ? BodyOf<Tools[Name]> : never;

/** A tool with positional parameters is matched against the model's object or their list, so it is left untyped. */
export type ArgsOf<Tools, Name> = [ToolBody<Tools, Name>] extends [never]
  ? unknown
  : ToolBody<Tools, Name> extends (first: infer First, ...rest: never[]) => unknown
    ? NonNullable<First> extends object
      ? First
      : unknown
    : unknown;

export type ResultOf<Tools, Name> = [ToolBody<Tools, Name>] extends [never]
  ? unknown
  : ToolBody<Tools, Name> extends (...params: never[]) => infer Result
    ? Awaited<Result>
    : unknown;

/** What may stand for a value in a pattern: a part of it, a matcher or a predicate, at any depth. */
export type Expected<Value> = unknown extends Value
  ? unknown
  : AsymmetricMatcher | ((actual: Value) => boolean) | Partially<Value>;

type Partially<Value> = Value extends string
  ? Value | RegExp
  : Value extends Date | RegExp | ReadonlySet<unknown> | ReadonlyMap<unknown, unknown> | Uint8Array
    ? Value
    : Value extends readonly (infer Item)[]
      ? readonly Expected<Item>[]
      : Value extends object
        ? { readonly [Key in keyof Value]?: Expected<Value[Key]> }
        : Value;

type OtherFields = Omit<CallFields, 'name' | 'args' | 'result'>;

/** A tool name, a RegExp on names, or the fields of a call, checked against the tools' types where there are any. */
export type CallPattern<Tools = unknown> = unknown extends Tools
  ? string | RegExp | CallFields
  : | ToolName<Tools>
    | RegExp
    | (OtherFields & { name?: RegExp | AsymmetricMatcher; args?: unknown; result?: unknown })
    | {
        [Name in ToolName<Tools>]: OtherFields & {
          name: Name;
          args?: Expected<ArgsOf<Tools, Name>>;
          result?: Expected<ResultOf<Tools, Name>>;
        };
      }[ToolName<Tools>];
