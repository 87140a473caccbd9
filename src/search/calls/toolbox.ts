import * as fc from 'fast-check';
import { isExact } from '../../check/compare.ts';
import { describePattern, fieldsOf, isRegExp, literalName, type Pattern } from '../../check/pattern.ts';
import type { Rule } from '../../check/rules/rule.ts';
import { UsageError } from '../../errors/errors.ts';
import { didYouMean } from '../../util/near-miss.ts';
import { isAsymmetric, isList, isRecord, kindOf } from '../../util/values.ts';
import { isScalar, partsOf, withPart } from '../args/leaves.ts';
import { keeping } from '../args/picks.ts';
import { stringsLike } from '../args/scalars.ts';
import { type Arguments, argumentsFor } from '../args/tool-args.ts';
import { plainName, type Pools } from '../values/clues.ts';
import { inOtherCase } from '../values/derive.ts';
import { asksFor, keysIn, matchesName } from './patterns.ts';
import type { Schemas } from './read-tools.ts';

/** A generated call. A list of them can be a script step's `toolCalls`. */
export interface GeneratedCall {
  name: string;
  args: unknown;
}

/** The tools that calls are generated for. */
export class Toolbox {
  /** Those that the user gave. */
  readonly names: readonly string[];
  private readonly allowed = new Map<string, Arguments>();
  private readonly withSchema = new Set<string>();
  private readonly rules: readonly Rule[];
  private readonly pools: Pools;

  constructor(schemas: Schemas, rules: readonly Rule[], pools: Pools) {
    this.names = [...schemas.keys()];
    this.rules = rules;
    this.pools = pools;
    for (const [name, schema] of schemas) this.add(name, schema);
  }

  /** The first schema of a tool stands. */
  add(name: string, schema: unknown): void {
    if (schema === undefined ? this.has(name) : this.withSchema.has(name)) return;
    const { rules, pools } = this;
    const poolOf = (argument: string): unknown[] =>
      Object.entries(pools).flatMap(([key, pool]) => (plainName(key) === plainName(argument) ? pool.flat() : []));
    if (schema !== undefined) this.withSchema.add(name);
    this.allowed.set(
      name,
      schema === undefined ? guessed(name, rules, pools) : naming(name, () => argumentsFor(schema, name, poolOf)),
    );
  }

  has(name: string): boolean {
    return this.allowed.has(name);
  }

  argumentsOf(name: string): Arguments {
    return this.allowed.get(name)!;
  }

  matching(pattern: Pattern): string[] {
    return this.names.filter((name) => matchesName(pattern, name));
  }

  assertKnown(pattern: Pattern): void {
    if (this.matching(pattern).length > 0) return;
    const name = literalName(pattern);
    const advice = name === undefined ? '' : didYouMean(name, this.names);
    throw new UsageError(`None of the tools fits ${describePattern(pattern)}.${advice}`);
  }

  /** Whether arguments fit both the tool's schema and the pattern. */
  fits(pattern: Pattern, call: GeneratedCall): boolean {
    return asksFor(pattern, call) && this.argumentsOf(call.name).accepts(call.args);
  }

  /** Valid calls of the pattern's tools, with the values that it spells out. Its predicates may still refuse them. */
  callsLike(pattern: Pattern, names = this.matching(pattern)): fc.Arbitrary<GeneratedCall> {
    const wanted = fieldsOf(pattern).args;
    const calls = names.map((name) => {
      const { valid } = this.argumentsOf(name);
      return (wanted === undefined ? valid : overlaid(valid, wanted)).map((args) => ({ name, args }));
    });
    return fc.oneof(...calls);
  }

  callsFitting(pattern: Pattern): fc.Arbitrary<GeneratedCall> {
    this.assertKnown(pattern);
    return keeping(
      this.callsLike(pattern),
      (call) => (this.fits(pattern, call) ? undefined : 'no arguments were found that fit both it and the schema.'),
      describePattern(pattern),
    );
  }
}

function naming(tool: string, read: () => Arguments): Arguments {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`${tool}: ${(error as Error).message}`);
  }
}

/** A tool without a schema gets the arguments that the rules and pools speak of. */
function guessed(tool: string, rules: readonly Rule[], pools: Pools): Arguments {
  const read = rules.flatMap(keysIn).flatMap(([pattern, key]) => (matchesName(pattern, tool) ? key.names : []));
  const names = [...new Set([...read, ...Object.keys(pools)])];
  const properties = Object.fromEntries(names.map((name) => [name, { type: 'string' }]));
  return { ...argumentsFor({ type: 'object', properties, required: names }, tool), accepts: () => true };
}

function textsMatching({ source, unicode, ignoreCase }: RegExp): fc.Arbitrary<string> | undefined {
  const texts = stringsLike(source, unicode);
  return texts && ignoreCase ? fc.oneof(texts, texts.map(inOtherCase)) : texts;
}

function overlaid(valid: fc.Arbitrary<unknown>, wanted: unknown): fc.Arbitrary<unknown> {
  const isOpaque = ({ value }: { value: unknown }): boolean =>
    isRecord(value) && (kindOf(value) !== 'Object' || isAsymmetric(value));

  return partsOf(wanted, isOpaque).reduce((values, { path, value }) => {
    const put = (parts: fc.Arbitrary<unknown>): fc.Arbitrary<unknown> =>
      fc.tuple(values, parts).map(([args, part]) => withPart(args, path, part));
    const texts = isRegExp(value) && textsMatching(value);
    if (texts) return put(texts);
    if (isRecord(value) && isExact(value)) return put(overlaid(fc.constant({}), value['~exact'].args));
    // The runners' `stringContaining`, `objectContaining` and the like keep what they look for as `sample`.
    if (isRecord(value) && 'asymmetricMatch' in value && value.sample !== undefined && !value.inverse)
      return overlaid(values, withPart(undefined, path, value.sample));
    if (isList(value)) return put(fc.constant(value.map(() => 'a')));
    return isScalar(value) && typeof value !== 'function' ? put(fc.constant(value)) : values;
  }, valid);
}
