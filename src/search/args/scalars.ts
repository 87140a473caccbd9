import * as fc from 'fast-check';
import { preview } from '../../redact/preview.ts';
import { type Schema, unsupported } from './keywords.ts';

const instants = (): fc.Arbitrary<string> =>
  fc.integer({ min: 946_684_800, max: 2_145_916_800 }).map((seconds) => new Date(seconds * 1000).toISOString());
const word = (minLength: number, maxLength: number): fc.Arbitrary<string> =>
  fc.string({ unit: fc.constantFrom(...'abcdefgh'.split('')), minLength, maxLength });
// Generated addresses may reach a real tool, so they are those reserved for examples.
const host = (): fc.Arbitrary<string> => word(1, 6).map((name) => `${name}.example`);
const url = (): fc.Arbitrary<string> => fc.tuple(host(), word(0, 6)).map(([name, path]) => `https://${name}/${path}`);

const FORMATS: Record<string, () => fc.Arbitrary<string>> = {
  'date-time': () => instants().map((text) => text.replace('.000', '')),
  date: () => instants().map((text) => text.slice(0, 10)),
  time: () => instants().map((text) => `${text.slice(11, 19)}Z`),
  duration: () => fc.nat(999).map((minutes) => `PT${minutes}M`),
  email: () => word(1, 6).map((name) => `${name}@example.com`),
  hostname: host,
  ipv4: () => fc.nat(255).map((last) => `192.0.2.${last}`),
  ipv6: () => fc.nat(0xffff).map((last) => `2001:db8::${last.toString(16)}`),
  uri: url,
  'json-pointer': () => word(1, 6).map((name) => `/${name}`),
  byte: () => fc.base64String(),
  regex: () => word(1, 6),
  uuid: () => fc.uuid({ version: 4 }),
  int64: () => fc.nat(999_999).map(String),
  decimal: () => fc.nat(999_999).map((cents) => (cents / 100).toFixed(2)),
  phone: () => fc.nat(99).map((last) => `+120255501${String(last).padStart(2, '0')}`),
};

/** Other names, as Pydantic, OpenAPI and later drafts have them. */
const SAME_AS: Record<string, string> = {
  url: 'uri',
  iri: 'uri',
  'uri-reference': 'uri',
  'iri-reference': 'uri',
  'uri-template': 'uri',
  'idn-email': 'email',
  'idn-hostname': 'hostname',
  uuid4: 'uuid',
  int32: 'int64',
  uint64: 'int64',
};

/** These say how a string is shown, not what it may be. */
const FREE_FORMATS = ['enum', 'password', 'binary', 'path', 'file-path', 'directory-path'];

/** `known` stands in where the format or the pattern is one that no strings can be made for. */
export function strings(schema: Schema, at: string, known: fc.Arbitrary<unknown> | undefined): fc.Arbitrary<unknown> {
  const { minLength = 0, maxLength = Infinity, pattern, format = 'enum' } = schema;
  if (minLength > maxLength) throw unsupported('a minLength above the maxLength', at);
  const kind = Object.hasOwn(SAME_AS, format) ? SAME_AS[format]! : format;
  const formatted = Object.hasOwn(FORMATS, kind) ? FORMATS[kind]!() : undefined;
  if (pattern !== undefined || !FREE_FORMATS.includes(format)) {
    const matches = pattern === undefined ? undefined : matching(pattern, minLength, maxLength);
    // A pattern beside a format mostly restates it, but may narrow it.
    if (formatted && matches) return fc.oneof({ weight: 20, arbitrary: formatted }, { weight: 1, arbitrary: matches });
    const values = formatted ?? matches ?? known;
    if (values) return values;
    const what = pattern === undefined ? `the format ${preview(format)}` : `the pattern ${preview(pattern)}`;
    throw unsupported(what, at, 'Give it `examples` in the schema, or a pool in `values`.');
  }

  const upTo = (extra: number): number => Math.min(maxLength, minLength + extra);
  const longest = maxLength <= 10_000 ? maxLength : upTo(200);
  return fc.oneof(
    { withCrossShrink: true },
    { weight: 16, arbitrary: word(Math.min(Math.max(minLength, 1), maxLength), upTo(4)) },
    { weight: 2, arbitrary: fc.string({ minLength, maxLength: upTo(12) }) },
    { weight: 1, arbitrary: fc.string({ unit: 'grapheme-composite', minLength, maxLength: upTo(6) }) },
    { weight: 1, arbitrary: fc.constantFrom(minLength, longest).map((length) => 'a'.repeat(length)) },
  );
}

/** Lookaround and word boundaries only narrow a pattern, so validation can see to them. */
const ASSERTIONS = /\(\?<?[=!](?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\)|\\[bB]/g;
const ESCAPE_OR_CLASS = /\\.|\[(?:\\.|[^\]\\])*\]/g;
const PRINTABLE = String.fromCharCode(...Array.from({ length: 95 }, (_, place) => 32 + place));
const OTHER_CHARACTERS = ['é', 'ж', '中', '€', '\n', '\u0001'];

/** Strings of which most match, or nothing for a pattern that fast-check cannot follow, as with a backreference. */
export function stringsLike(pattern: string, isUnicode: boolean): fc.Arbitrary<string> | undefined {
  const flags = isUnicode ? 'u' : '';
  // For a negated class fast-check draws printable ASCII until one fits, which for `[^ -~]` is for ever.
  const withinReach = (part: string): string => {
    if (!part.startsWith('[^')) return part;
    const negated = new RegExp(part, flags);
    return negated.test(PRINTABLE) ? part : `[${OTHER_CHARACTERS.filter((one) => negated.test(one)).join('')}]`;
  };
  try {
    return fc.stringMatching(new RegExp(pattern.replace(ASSERTIONS, '').replace(ESCAPE_OR_CLASS, withinReach), flags));
  } catch {
    return undefined;
  }
}

/** Few matches have the right length by chance, but most go on matching when they are cut or drawn out. */
function matching(pattern: string, minLength: number, maxLength: number): fc.Arbitrary<string> | undefined {
  return stringsLike(pattern, /\\[pu]\{/i.test(pattern))?.map((text) =>
    text.slice(0, maxLength).padEnd(minLength, text.at(-1) ?? 'a'),
  );
}

export function numbers(schema: Schema, isInteger: boolean, at: string): fc.Arbitrary<number> {
  const steps = schema.multipleOf === undefined ? (isInteger ? [1] : [1, 0.01]) : [schema.multipleOf];
  const grids = steps.flatMap((step) => multiples(schema, step) ?? []);
  if (grids.length > 0) {
    const weighted = grids.map((arbitrary, place) => ({ arbitrary, weight: place === 0 ? 4 : 1 }));
    return fc.oneof({ withCrossShrink: true }, ...weighted);
  }
  const { min, max } = boundsOf(schema);
  if (steps.length === 1 || min > max) throw unsupported('a range that holds no value', at);
  return fc.double({ min, max, noNaN: true, noDefaultInfinity: true });
}

/** Draft 4 writes an exclusive bound as a flag beside the inclusive one. */
function boundsOf({ minimum = -Infinity, maximum = Infinity, exclusiveMinimum, exclusiveMaximum }: Schema): {
  min: number;
  max: number;
  excluded: unknown[];
} {
  const above = exclusiveMinimum === true ? minimum : exclusiveMinimum;
  const below = exclusiveMaximum === true ? maximum : exclusiveMaximum;
  return {
    min: typeof above === 'number' ? Math.max(minimum, above) : minimum,
    max: typeof below === 'number' ? Math.min(maximum, below) : maximum,
    excluded: [above, below],
  };
}

const NUDGES = Array.from({ length: 16 }, (_, place) => [place, -place - 1]).flat();

/** Multiples of `step` in range: mostly of everyday sizes, and now and then an end of the range. */
function multiples(schema: Schema, step: number): fc.Arbitrary<number> | undefined {
  const { min, max, excluded } = boundsOf(schema);
  const at = (times: number): number =>
    Number.isInteger(step) ? times * step : Number((times * step).toPrecision(15));
  let low = Math.max(Math.ceil(min / step), Number.MIN_SAFE_INTEGER);
  let high = Math.min(Math.floor(max / step), Number.MAX_SAFE_INTEGER);
  if (excluded.includes(at(low))) low++;
  if (excluded.includes(at(high))) high--;
  if (low > high) return undefined;

  const clamp = (times: number): number => Math.min(high, Math.max(low, times));
  // Validators divide in floating point, where 0.3 is no multiple of 0.1.
  const isExact = (times: number): boolean => schema.multipleOf === undefined || Number.isInteger(at(times) / step);
  const exact = (times: number): number => clamp(times + (NUDGES.find((by) => isExact(clamp(times + by))) ?? 0));
  const origin = clamp(1);
  const near = (from: number, to: number): fc.Arbitrary<number> =>
    fc.integer({ min: from, max: to }).map((offset) => clamp(origin + (origin === high ? -offset : offset)));
  const ends = [low, high].filter((end) => Math.abs(end) < 2 ** 50);
  return fc
    .oneof(
      { withCrossShrink: true },
      { weight: 4, arbitrary: near(0, 9) },
      { weight: 5, arbitrary: near(0, 199) },
      { weight: 4, arbitrary: near(0, 1999) },
      { weight: 2, arbitrary: near(0, 999_999) },
      { weight: 1, arbitrary: near(-100, 0) },
      { weight: 2, arbitrary: fc.constantFrom(clamp(0), ...ends) },
    )
    .map((times) => at(exact(times)) + 0);
}
