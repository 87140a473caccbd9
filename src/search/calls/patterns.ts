import { compare } from '../../check/compare.ts';
import { fieldsOf, type Pattern } from '../../check/pattern.ts';
import type { KeyReader } from '../../check/rules/keys.ts';
import type { Rule } from '../../check/rules/rule.ts';

export function matchesName(pattern: Pattern, tool: string): boolean {
  const { name } = fieldsOf(pattern);
  return name === undefined || compare(name, tool) === true;
}

/** Whether a call has the pattern's name and arguments, whatever became of it. */
export function asksFor(pattern: Pattern, { name, args }: { name: string; args: unknown }): boolean {
  const wanted = fieldsOf(pattern).args;
  return matchesName(pattern, name) && args !== undefined && (wanted === undefined || compare(wanted, args) === true);
}

/** Each key that a rule reads, with the calls that it is read from. */
export function keysIn({ '~rule': { trigger, clause } }: Rule): [Pattern, KeyReader][] {
  if (clause.kind === 'atMost' || clause.kind === 'sumAtMost') return [[trigger, clause.per]];
  if (clause.kind === 'groundedIn') return [[trigger, clause.argument]];
  if (!('other' in clause)) return [];
  return [
    [trigger, clause.ownKey],
    [clause.other, clause.otherKey],
  ];
}

/** A search takes such a tool to change nothing, and so spends fewer calls on it. */
export const seemsToRead = (tool: string): boolean => /^(get|list|read|search|find|look|fetch|view|show)/i.test(tool);
