import { callsOf, type ToolCall, type Trace } from '../../trace/trace.ts';
import { addTo } from '../../util/values.ts';
import { assertCanMatch } from '../can-match.ts';
import { findMatches, type Matches } from '../doubt.ts';
import { assertKnownFields } from '../known-fields.ts';
import { literalName, type Pattern } from '../pattern.ts';
import type { KeyReader } from './keys.ts';

/** Says why the call at an index breaks a clause, or returns nothing. It is asked in the order of the calls. */
export type Objection = (call: ToolCall, index: number) => string | undefined;

/** A trace, indexed once for all the rules. */
export class IndexedTrace {
  readonly trace: Trace;
  readonly calls: readonly ToolCall[];
  private readonly byName = new Map<string, number[]>();
  private readonly checkedKeys = new Set<KeyReader>();

  constructor(trace: Trace) {
    this.trace = trace;
    const calls = (this.calls = callsOf(trace));
    for (let index = 0; index < calls.length; index++) addTo(this.byName, calls[index]!.name, index);
  }

  matching(pattern: Pattern): Matches {
    const name = literalName(pattern);
    if (name === undefined) return findMatches(pattern, this.calls);
    const named = this.byName.get(name) ?? [];
    return typeof pattern === 'string' ? { sure: named, possible: named } : findMatches(pattern, this.calls, named);
  }

  /** Refuses a pattern that matched nothing by mistake, where that would make a rule hold. */
  assertMeant(pattern: Pattern): void {
    assertKnownFields(pattern, this.trace);
    assertCanMatch(pattern, this.trace);
  }

  /** Why a call without its key breaks a rule. A key that is a slip for a real argument is misuse instead. */
  missingKey(reader: KeyReader, call: ToolCall): string {
    for (const path of this.checkedKeys.has(reader) ? [] : reader.names) {
      const args = path.split('.').reduceRight<unknown>((inner, key) => ({ [key]: inner }), true);
      assertKnownFields({ name: call.name, args }, this.trace);
    }
    this.checkedKeys.add(reader);
    return `it has no ${reader.label}`;
  }
}

/** Arguments too broken to run cannot repeat or undo anything, whichever key they meant. */
export function wasRejected(call: ToolCall): boolean {
  return call.status === 'invalid' && call.executed !== true;
}
