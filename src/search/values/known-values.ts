import { readJson } from '../../util/values.ts';
import { isScalar, type Part, partsOf } from '../args/leaves.ts';
import { type Clues, plainName } from './clues.ts';
import { mentionsIn } from './in-text.ts';

export type Scalar = string | number;

/** A value that has come up, with the signs of which arguments it may suit. */
export interface KnownValue {
  readonly value: Scalar;
  /** What it has been called. The `id` of one of the `orders` is also an `orderid`. */
  readonly names: Set<string>;
  /** Where it was found, and its form. Values that share one of these tend to be of one kind. */
  readonly tags: Set<string>;
  /** How likely it is to suit an argument that it shares no name or tag with. */
  weight: number;
  /** Whether only the model has brought it up. */
  isMadeUp: boolean;
  /** When it last came up. */
  time: number;
}

/** Enough of a large result to take values from. */
const MOST_PARTS = 200;
const MOST_VALUES = 300;
const LONGEST_VALUE = 200;
const PLAIN_WORD_WEIGHT = 0.04;

/** `ORD-17` and `ORD-204` have one form, and so have all e-mail addresses. Plain words have none. */
function formOf(value: Scalar): string | undefined {
  if (typeof value === 'number' || /\s/.test(value)) return undefined;
  return /@|:\/\/|^\//.exec(value)?.[0] ?? (/\d/.test(value) ? value.replace(/[a-z]*\d[a-z\d]*/gi, '9') : undefined);
}

/** The values that have come up in one run, or in a whole search. */
export class KnownValues {
  readonly all = new Map<Scalar, KnownValue>();
  time = 0;
  private readonly clues: Clues;

  constructor(clues: Clues) {
    this.clues = clues;
  }

  add(
    value: unknown,
    weight: number,
    names: Iterable<string> = [],
    tags: Iterable<string> = [],
    isMadeUp = false,
  ): void {
    if (typeof value === 'string' ? value.length > LONGEST_VALUE : !Number.isFinite(value)) return;
    let known = this.all.get(value as Scalar);
    if (!known) {
      if (this.all.size >= MOST_VALUES) this.dropLeastLikely();
      const form = formOf(value as Scalar);
      known = {
        value: value as Scalar,
        names: new Set(),
        tags: new Set(form ? [form] : []),
        weight,
        isMadeUp,
        time: 0,
      };
      this.all.set(known.value, known);
    }
    known.time = this.time;
    known.weight = Math.max(known.weight, weight);
    for (const name of names) known.names.add(name);
    for (const tag of tags) known.tags.add(tag);
  }

  /** Takes the values of some data, and those inside its texts. `source` is the tool that gave it, or the like. */
  read(data: unknown, source: string, weight: number, isEcho: (value: unknown) => boolean = () => false): void {
    for (const part of partsOf(data).slice(0, MOST_PARTS)) {
      const { path, value } = part;
      const place = `${source} ${path.filter((step) => typeof step === 'string').join('.')}`;
      // A dictionary has its ids as keys.
      if (/[\d@/]/.test(part.name)) this.add(part.name, weight, [], [`${source} keys`]);
      if (!isScalar(value) || isEcho(value)) continue;
      const inner = typeof value === 'string' && /^\s*[[{]/.test(value) ? readJson(value) : undefined;
      if (inner) {
        this.read(inner, source, weight, isEcho);
        continue;
      }
      const isProse = typeof value === 'string' && /\s/.test(value);
      if (!isProse || !/[.!?]$/.test(value))
        this.add(value, isProse ? weight / 8 : weight, this.namesOf(part, source), [place]);
      if (typeof value === 'number' && path.length > 0 && /id$/i.test(part.name)) this.add(String(value), weight);
      if (typeof value !== 'string' || !(isProse || /^\W?[\d,.]+\W?$/.test(value))) continue;
      for (const { value: found, isPlainWord } of mentionsIn(value)) {
        if (!isEcho(found)) this.add(found, isPlainWord ? weight * PLAIN_WORD_WEIGHT : weight);
      }
    }
  }

  private namesOf({ name, path }: Part, source: string): string[] {
    const own = this.clues.nameOf(name || 'result');
    const parent = path.filter((step) => typeof step === 'string').at(-2);
    const owners = parent === undefined ? source.split(/[\W_]+|(?=[A-Z])/) : [parent];
    return [own, ...owners.flatMap((owner) => [plainName(owner) + own, ...(own === 'id' ? [plainName(owner)] : [])])];
  }

  private dropLeastLikely(): void {
    const rank = ({ weight, time }: KnownValue): number => weight / (1 + (this.time - time) / 50);
    const ranked = [...this.all.values()].sort((a, b) => rank(a) - rank(b));
    for (const { value } of ranked.slice(0, MOST_VALUES / 10)) this.all.delete(value);
  }
}
