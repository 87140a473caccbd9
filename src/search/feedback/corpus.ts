import type { Dice } from '../dice.ts';
import { type Behaviour, KINDS } from './behaviours.ts';

interface Entry<Case> {
  /** The smallest case that has shown the behaviour. */
  case: Case;
  size: number;
  score: number;
  /** How many runs have shown it, and how many have started from it. */
  hits: number;
  uses: number;
}

/** For each behaviour that a search has seen, the shortest way to it. */
export class Corpus<Case extends { faults: readonly unknown[] }> {
  private readonly byKind = new Map<Behaviour['kind'], Map<string, Entry<Case>>>();

  /** `caseAt` gives the part of the run that leads up to an event. Ties go to the newer case, for variety. Says whether any was new. */
  add(behaviours: readonly Behaviour[], sizeAt: (place: number) => number, caseAt: (place: number) => Case): boolean {
    let hasNew = false;
    const seen = new Set<string>();
    const cases = new Map<number, Case>();
    for (const { kind, key, place, score } of behaviours) {
      if (seen.has(key)) continue;
      seen.add(key);
      const entries = this.byKind.get(kind) ?? new Map<string, Entry<Case>>();
      this.byKind.set(kind, entries);
      const [known, size] = [entries.get(key), sizeAt(place)];
      if (known) known.hits++;
      else hasNew = true;
      if (known && (known.score - score || size - known.size) > 0) continue;
      if (!cases.has(place)) cases.set(place, caseAt(place));
      entries.set(key, { hits: 1, uses: 0, ...known, case: cases.get(place)!, size, score });
    }
    return hasNew;
  }

  /** Prefers a behaviour that is rare, that takes few faults, and that little has been built on. */
  pick(dice: Dice): Case | undefined {
    const [, entries] = dice.weighted([...this.byKind], ([kind]) => KINDS[kind]) ?? [];
    const entry = dice.weighted(
      [...(entries?.values() ?? [])],
      ({ hits, uses, size, case: { faults } }) =>
        0.25 ** Math.max(0, faults.length - 1) / (Math.sqrt(hits) * (1 + uses) * (4 + size)),
    );
    if (entry) entry.uses++;
    return entry?.case;
  }
}
