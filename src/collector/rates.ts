// The user's own prices.
import { UsageError } from '../errors/errors.ts';
import { assertAmount, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import { isRecord } from '../util/values.ts';
import type { Charge, Units } from './charge.ts';

/** Dollars per million tokens, and dollars per use of a tool that the provider runs. */
export interface UnitRates {
  input: number;
  output: number;
  /** Defaults to `input`, as `cacheWrite`, `inputImage` and `inputVideo` do. */
  cacheRead?: number;
  cacheWrite?: number;
  cacheWrite1h?: number;
  /** Defaults to `output`. */
  reasoning?: number;
  inputAudio?: number;
  inputImage?: number;
  inputVideo?: number;
  /** Defaults to `cacheRead`, as `cacheReadImage` does. */
  cacheReadAudio?: number;
  cacheReadImage?: number;
  outputAudio?: number;
  outputImage?: number;
  outputVideo?: number;
  /** Defaults to the bundled table's fee for the model, as `fileSearch` does. */
  webSearch?: number;
  fileSearch?: number;
  socialSearch?: number;
  codeExecution?: number;
  imageGeneration?: number;
  /** Dollars for each request, whatever it holds. */
  request?: number;
}

/** The prices of one model. */
export interface Rates extends UnitRates {
  /** The rates that change for a whole request when its input tokens exceed a number: `{ 200_000: { input: 6 } }`. */
  above?: Readonly<Record<number, Partial<UnitRates>>>;
  /** The rates that change in a service tier: `{ priority: { input: 5, output: 30 } }`. */
  serviceTiers?: Readonly<Record<string, Partial<UnitRates>>>;
  /** What token prices are multiplied by in a region: `{ us: 1.1 }`. */
  regions?: Readonly<Record<string, number>>;
}

type Rate = keyof UnitRates;

/** Each kind of token, and the kind that it is a part of. A part comes before its whole. */
const TOKENS: readonly [rate: Rate, unit: string, partOf?: Rate][] = [
  ['cacheReadAudio', 'cache_audio_read_tokens', 'cacheRead'],
  ['cacheReadImage', 'cache_image_read_tokens', 'cacheRead'],
  ['cacheWrite1h', 'cache_write_1h_tokens', 'cacheWrite'],
  ['cacheRead', 'cache_read_tokens', 'input'],
  ['cacheWrite', 'cache_write_tokens', 'input'],
  ['inputAudio', 'input_audio_tokens', 'input'],
  ['inputImage', 'input_image_tokens', 'input'],
  ['inputVideo', 'input_video_tokens', 'input'],
  ['reasoning', 'output_reasoning_tokens', 'output'],
  ['outputAudio', 'output_audio_tokens', 'output'],
  ['outputImage', 'output_image_tokens', 'output'],
  ['outputVideo', 'output_video_tokens', 'output'],
  ['input', 'input_tokens'],
  ['output', 'output_tokens'],
];

/** The rate of each unit that is billed by the use. */
export const FEES: Readonly<Record<string, Rate>> = {
  web_searches: 'webSearch',
  storage_searches: 'fileSearch',
  social_searches: 'socialSearch',
  code_executions: 'codeExecution',
  image_generations: 'imageGeneration',
};

/** Tokens that cost more than plain ones, so that the plain rate cannot stand in for theirs. */
export const DEARER_TOKENS: Readonly<Record<string, Rate>> = {
  cache_write_1h_tokens: 'cacheWrite1h',
  input_audio_tokens: 'inputAudio',
  output_audio_tokens: 'outputAudio',
  output_image_tokens: 'outputImage',
  output_video_tokens: 'outputVideo',
};

export const lacksRate = (rate: string): string => `no \`${rate}\` rate is known`;

const RATES = [...TOKENS.map(([rate]) => rate), ...Object.values(FEES), 'request'];

export function assertRates(rates: unknown, owner: string): void {
  assertOptions(rates ?? null, [...RATES, 'above', 'serviceTiers', 'regions'], owner);
  const { above, serviceTiers, regions, ...own } = rates as Rates;
  assertAmounts({ ...own, input: own.input ?? null, output: own.output ?? null }, owner);
  assertAmounts(regions ?? {}, `${owner}.regions`);
  for (const [option, variants = {}] of Object.entries({ above, serviceTiers })) {
    for (const [key, changed] of entriesOf(variants, `${owner}.${option}`)) {
      if (option === 'above' && !/^\d+$/.test(key)) {
        throw new UsageError(`The keys of ${owner}.above must be numbers of tokens, but one is ${preview(key)}.`);
      }
      assertOptions(changed ?? null, RATES, `${owner}.${option}.${key}`);
      assertAmounts(changed, `${owner}.${option}.${key}`);
    }
  }
}

function entriesOf(value: unknown, owner: string): [string, unknown][] {
  if (!isRecord(value)) throw new UsageError(`${owner} must be an object, but is ${preview(value)}.`);
  return Object.entries(value);
}

function assertAmounts(amounts: unknown, owner: string): void {
  for (const [key, amount] of entriesOf(amounts, owner))
    if (amount !== undefined) assertAmount(amount, `${owner}.${key}`);
}

/** What the units cost at these rates. `feeOf` gives a fee that they leave out. */
export function chargeAt(
  given: Rates,
  units: Units,
  tier: string | undefined,
  feeOf: (unit: string) => number | undefined,
): Charge {
  const longer = Object.entries(given.above ?? {}).filter(([start]) => units.input_tokens! > Number(start));
  const changes = [...longer.map(([, changed]) => changed), tier === undefined ? {} : given.serviceTiers?.[tier]];
  const rates = Object.assign({}, given, ...changes) as UnitRates;
  const charge: Charge = { tokensUsd: 0, feesUsd: rates.request ?? 0, unpriced: [] };

  // Cached audio and images are in two counts, and are charged with the cache.
  const counted: Partial<Record<Rate, number>> = {};
  const cached: typeof counted = {
    inputAudio: units.cache_audio_read_tokens ?? 0,
    inputImage: units.cache_image_read_tokens ?? 0,
  };
  for (const [rate, unit, partOf] of TOKENS) {
    if (!units[unit]) continue;
    const tokens = Math.max(0, units[unit] - (cached[rate] ?? 0));
    const price = rates[rate] ?? rates[partOf!] ?? rates.input;
    charge.tokensUsd += (Math.max(0, tokens - (counted[rate] ?? 0)) * price) / 1e6;
    if (partOf) counted[partOf] = (counted[partOf] ?? 0) + tokens;
    if (tokens > 0 && price > 0 && unit in DEARER_TOKENS && rates[rate] === undefined)
      charge.unpriced.push(lacksRate(rate));
  }
  for (const [unit, rate] of Object.entries(FEES)) {
    if (!units[unit]) continue;
    const fee = rates[rate] ?? feeOf(unit);
    if (fee === undefined) charge.unpriced.push(lacksRate(rate));
    charge.feesUsd += units[unit] * (fee ?? 0);
  }
  return charge;
}
