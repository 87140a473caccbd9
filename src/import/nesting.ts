import { whole } from '../util/format.ts';

/** Far above real data, and far below what overflows the stack of a comparison. */
export const MAX_NESTING = 1000;

export const TOO_DEEP = `a value is nested over the limit of ${whole(MAX_NESTING)} levels`;

export function assertShallow(value: unknown, room = MAX_NESTING): void {
  if (typeof value !== 'object' || value === null) return;
  if (room === 0) throw new Error(TOO_DEEP);
  if (Array.isArray(value)) for (const item of value) assertShallow(item, room - 1);
  else for (const key in value) assertShallow((value as Record<string, unknown>)[key], room - 1);
}
