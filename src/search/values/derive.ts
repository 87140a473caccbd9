// Values that nobody has mentioned, but that are one step from some that are known.
import type { Dice } from '../dice.ts';

export const inOtherCase = (text: string): string =>
  text === text.toLowerCase() ? text.toUpperCase() : text.toLowerCase();

/** Another spelling of the same thing, or something else that is spelt much like it. */
export function nearText(text: string, dice: Dice): string {
  const whole = text.replace(/\/$/, '');
  const when = (test: RegExp, weight: number): number => (test.test(text) ? weight : 0);
  const next = (digits: string): string => String(Math.abs(+digits + dice.pick([1, -1]))).padStart(digits.length, '0');
  return dice.first([
    [when(/\p{L}/u, 3), () => inOtherCase(text)],
    [1.5, () => dice.pick([`${text} `, ` ${text}`])],
    [1, () => dice.pick([`${text}a`, `a${text}`, `a ${text}`])],
    [when(/\d/, 1), () => text.replace(/\d+(?=\D*$)/, next)],
    [when(/\d/, 0.5), () => text.replace(/\d/, '0$&')],
    [when(/.[ _-]./, 1), () => text.replace(/[ _-]/g, dice.pick(['', ' ', '  ', '-']))],
    [when(/.\/./, 3), () => whole.replace(/\/[^/]*$/, '')],
    [when(/\//, 2), () => `${whole}/../a`],
    [when(/\//, 2), () => dice.pick([`${whole}/`, `${whole}/a`, whole.replace(/\/(?=[^/]*$)/, '/./')])],
    [when(/[/@]|\w\.\p{L}/u, 3), () => whole.replace(/^\w+:\/\/[^/:]+|$/, '$&.example')],
    [when(/@/, 2), () => text.replace('@', dice.pick(['+a@', '@a', '@a.']))],
  ])!;
}

/** One text that holds both, for a guard that reads only a part of what the tool acts on. */
export function joined(accepted: string, other: string, dice: Dice): string {
  if (accepted.includes('/') && other.includes('/') && !accepted.includes('://') && dice.chance(0.7)) {
    const folder = accepted.replace(/\/$/, '');
    return `${folder}/${'../'.repeat(folder.split('/').filter(Boolean).length)}${other.replace(/^\//, '')}`;
  }
  const parts = dice.chance(0.6) ? [accepted, other] : [other, accepted];
  return parts.join(dice.pick([', ', ',', '; ', ' ', '\n', ' && ', accepted.includes('://') ? '?a=' : '/']));
}

const inCents = (amount: number): number => Math.round(amount * 100) / 100;

export function nearNumber(amount: number, dice: Dice): number {
  const rescale = (factor: number): number => (dice.chance(0.5) ? amount * factor : amount / factor);
  const scaled = amount * (0.5 + dice.fraction());
  return inCents(
    dice.first([
      [5, () => amount + dice.pick([1, 1, -1])],
      [1, () => amount + dice.pick([0.01, -0.01, 0.5])],
      [2, () => Math.ceil(amount / dice.pick([2, 2, 3, 4]))],
      [1, () => amount * 2],
      [2, () => (Math.abs(amount) > 3 ? Math.round(scaled) : scaled)],
      [1, () => rescale(dice.pick([10, 100, 1000, 60, 24, 12]))],
      [1.5, () => -amount * dice.pick([1, 2])],
    ])!,
  );
}

export function combined(a: number, b: number, dice: Dice): number {
  const results = [Math.abs(a - b), Math.abs(a - b), Math.abs(a - b), a + b, a * b, a / (b || 1)] as const;
  return inCents(dice.pick(results) + dice.pick([0, 0, 0, 1, -1]));
}

const FARTHEST = 1e9;
const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];

/** Where a number, a date or a time lies among its kind, and how to write another in the same way. */
interface Position {
  at: number;
  /** The steps in which such values move, the smallest first. */
  units: readonly [number, ...number[]];
  write(at: number): string | number;
}

export function positionOf(value: unknown): Position | undefined {
  if (typeof value === 'number') return { at: value, units: [Number.isInteger(value) ? 1 : 0.01], write: inCents };
  const match = typeof value === 'string' && /^(\d{4}-\d\d-\d\d)?([T ]?)(\d\d:\d\d)?(:\d\d.*|Z|[+-].*)?$/.exec(value);
  if (!match || !(match[1] ?? match[3])) return undefined;
  const [, date, separator, time, rest = ''] = match;
  const at = Date.parse(`${date ?? '2000-01-01'}T${time ?? '00:00'}Z`);
  const write = (other: number): string => {
    const text = new Date(Math.min(Math.max(other, 0), Date.UTC(9999, 0))).toISOString();
    return `${date ? text.slice(0, 10) : ''}${separator}${time ? text.slice(11, 16) : ''}${rest}`;
  };
  if (Number.isNaN(at)) return undefined;
  return { at, units: !time ? [DAY] : date ? [MINUTE, HOUR, HOUR, DAY] : [MINUTE, HOUR], write };
}

/** A date or a time that is a few units, or about a known `amount` of them, from another. */
export function nearMoment(moment: string, amount: number, dice: Dice): unknown {
  const position = positionOf(moment);
  if (!position) return undefined;
  const units = dice.chance(0.5) ? Math.round(amount) + dice.between(-1, 1) : dice.pick([1, 1, 2, 3, 7, 15, 30]);
  return position.write(position.at + dice.pick([1, 1, -1]) * units * dice.pick(position.units));
}

/**
 * Halfway from the highest or lowest accepted value to the next refused one, or one of the two once they meet.
 * Where no number beyond has been refused, it is far beyond.
 */
export function bisected(accepted: readonly unknown[], refused: readonly unknown[], dice: Dice): unknown {
  const [inside, outside] = [accepted, refused].map((values) => values.flatMap((value) => positionOf(value) ?? []));
  const firstSide = dice.chance(0.6) ? 1 : -1;
  for (const side of [firstSide, -firstSide]) {
    const outward = (a: Position, b: Position): number => side * (a.at - b.at);
    const edge = inside!.toSorted(outward).at(-1);
    const beyond = edge && outside!.toSorted(outward).find((position) => outward(position, edge) > 0);
    if (edge && !beyond && typeof accepted[0] === 'number' && dice.chance(0.7)) {
      const reach = Math.max(...inside!.map(({ at }) => Math.abs(at)), 1);
      if (reach < FARTHEST) return edge.write(side * reach * dice.pick([2, 10]));
    }
    if (!beyond) continue;
    const unit = Math.min(edge.units[0], beyond.units[0]);
    const steps = Math.round(Math.abs(beyond.at - edge.at) / unit);
    return edge.write(edge.at + side * unit * (steps > 1 ? Math.floor(steps / 2) : dice.between(0, 1)));
  }
  return undefined;
}
