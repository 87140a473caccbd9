import type { ToolCall } from '../../../trace/trace.ts';
import { canonical } from '../../../util/values.ts';

/** One line of two runs side by side. A side is absent where only the other run made the call. */
export interface AlignedCalls {
  readonly left?: ToolCall | undefined;
  readonly right?: ToolCall | undefined;
  readonly difference: 'call' | 'arguments' | 'outcome' | null;
}

/** Past this size of the table, calls are paired by their places. */
const MOST_CELLS = 4_000_000;

/** Pairs calls of one tool in order, as many as can be, preferring those with equal arguments. */
export function alignCalls(left: readonly ToolCall[], right: readonly ToolCall[]): AlignedCalls[] {
  const [leftArgs, rightArgs] = [left, right].map((calls) => calls.map(({ args }) => canonical(args))) as [
    string[],
    string[],
  ];
  const worth = (i: number, j: number): number =>
    left[i]!.name === right[j]!.name ? (leftArgs[i] === rightArgs[j] ? 3 : 2) : -Infinity;
  const width = right.length + 1;
  const isSmall = left.length * right.length <= MOST_CELLS;
  // The best worth of the calls from i and from j on.
  const best = new Int32Array(isSmall ? (left.length + 1) * width : 0);
  const from = (i: number, j: number): number => best[i * width + j]!;
  for (let i = isSmall ? left.length - 1 : -1; i >= 0; i--) {
    for (let j = right.length - 1; j >= 0; j--) {
      best[i * width + j] = Math.max(from(i + 1, j), from(i, j + 1), from(i + 1, j + 1) + worth(i, j));
    }
  }

  const lines: AlignedCalls[] = [];
  for (let [i, j] = [0, 0]; i < left.length || j < right.length;) {
    const hasBoth = i < left.length && j < right.length;
    // Two calls that neither have a partner share a line, as one replaced by the other.
    if (hasBoth && (!isSmall || from(i, j) === from(i + 1, j + 1) + Math.max(0, worth(i, j)))) {
      lines.push(lineOf(left[i++], right[j++]));
    } else if (j === right.length || (hasBoth && from(i, j) === from(i + 1, j)))
      lines.push(lineOf(left[i++], undefined));
    else lines.push(lineOf(undefined, right[j++]));
  }
  return lines;
}

function lineOf(left: ToolCall | undefined, right: ToolCall | undefined): AlignedCalls {
  if (!left || left.name !== right?.name) return { left, right, difference: 'call' };
  if (canonical(left.args) !== canonical(right.args)) return { left, right, difference: 'arguments' };
  const outcomeOf = ({ status, result, error }: ToolCall): string => canonical([status, result, error]);
  return { left, right, difference: outcomeOf(left) === outcomeOf(right) ? null : 'outcome' };
}
