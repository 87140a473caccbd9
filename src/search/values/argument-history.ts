import type { KnownValue } from './known-values.ts';

const MOST_KEPT = 24;

/** What became of the values that one argument of one tool has had, over all the runs of a search. */
export class ArgumentHistory {
  readonly accepted: unknown[] = [];
  /** Those that have not been accepted since. */
  readonly refused: unknown[] = [];
  /** The accepted values that the input mentions. */
  readonly fromInput: unknown[] = [];
  /** Whether a made-up text has been accepted. Until then, the argument may be one that refers to something. */
  takesAnyText = false;
  private readonly name: string;
  /** The tags of the known values that were accepted. */
  private readonly tags = new Set<string>();
  private readonly tallies = new Map<unknown, { tries: number; accepted: number }>();

  constructor(name: string) {
    this.name = name;
  }

  /** `keys` are what `rateOf` is asked about, such as the way in which the value was chosen. */
  add(value: unknown, known: KnownValue | undefined, keys: readonly unknown[], wasAccepted: boolean): void {
    for (const key of keys) {
      const tally = this.tallies.get(key) ?? { tries: 0, accepted: 0 };
      this.tallies.set(key, { tries: tally.tries + 1, accepted: tally.accepted + Number(wasAccepted) });
    }
    if (wasAccepted) for (const tag of known?.tags ?? []) this.tags.add(tag);
    if (this.accepted.includes(value)) return;
    const place = this.refused.indexOf(value);
    if (place >= 0) this.refused.splice(place, 1);
    keep(wasAccepted ? this.accepted : this.refused, value);
  }

  /** The share of its tries that were accepted. It starts at a half. */
  rateOf(key: unknown): number {
    const { tries = 0, accepted = 0 } = this.tallies.get(key) ?? {};
    return (accepted + 0.5) / (tries + 1);
  }

  /** From 0 to 1: how well a value suits the argument, by its name or by its likeness to those that were accepted. */
  fitOf({ names, tags, isMadeUp }: KnownValue): number {
    if (names.has(this.name)) return isMadeUp && this.takesAnyText ? 0.05 : 1;
    if (this.takesAnyText) return 0;
    for (const tag of tags) if (this.tags.has(tag)) return 0.6;
    for (const other of this.tags.size === 0 ? names : []) if (this.name.endsWith(other)) return 0.1;
    return 0;
  }
}

/** The oldest goes, unless it is the highest or the lowest, which a bisection starts from. */
function keep(values: unknown[], value: unknown): void {
  if (values.push(value) <= MOST_KEPT) return;
  const isInside = (one: unknown): boolean => values.some((a) => a! < one!) && values.some((b) => b! > one!);
  values.splice(Math.max(0, values.findIndex(isInside)), 1);
}
