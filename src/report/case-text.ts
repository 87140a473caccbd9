// A table of cases in words, for the terminal, Markdown and the page to lay out.
import { score, whole } from '../util/format.ts';
import type { VariantTotal } from './cases.ts';
import type { CaseProfile } from './results.ts';

export function showVerdict({ runs, passed, failed }: CaseProfile): string {
  if (passed + failed === 0) return 'undecided';
  if (runs === 1) return passed > 0 ? 'passed' : 'FAILED';
  const undecided = runs - passed - failed;
  return `${whole(passed)} of ${whole(passed + failed)}${undecided > 0 ? `, ${whole(undecided)} undecided` : ''}`;
}

export function showScores({ scores }: Pick<CaseProfile, 'scores'>): string[] {
  return Object.entries(scores).map(([name, value]) => `${name} ${value === null ? 'unknown' : score(value)}`);
}

export function showInterval({ interval }: VariantTotal): string {
  return interval ? `${Math.floor(interval[0] * 100)}% to ${Math.ceil(interval[1] * 100)}%` : 'unknown';
}

export function showMeanScore({ scores }: VariantTotal, scorer: string): string {
  const found = scores.find(({ name }) => name === scorer);
  if (!found) return '';
  if (found.mean === null) return 'unknown';
  return score(found.mean) + (found.unknown > 0 ? ` (${whole(found.unknown)} unknown)` : '');
}

export const scorersOf = (variants: readonly VariantTotal[]): string[] => [
  ...new Set(variants.flatMap(({ scores }) => scores.map(({ name }) => name))),
];
