// What counts as new in a run. Counts and made-up values are left out, or everything would be.
import type { ToolCall } from '../../trace/trace.ts';
import { clip } from '../../util/format.ts';
import { canonical, readJson } from '../../util/values.ts';
import { leavesOf } from '../args/leaves.ts';
import { seemsToRead } from '../calls/patterns.ts';

/** The kinds of behaviour, each with the share of attempts that build on one. */
export const KINDS = { outcome: 3, pair: 2, triple: 2, state: 2, value: 2, amount: 2, turn: 2, fault: 2, recovery: 6 };

export interface Behaviour {
  kind: keyof typeof KINDS;
  key: string;
  /** Of the move that showed it. */
  place: number;
  /** Of two runs that show it, the one with the higher score is kept. */
  score: number;
}

/** A call, or a later message of the user's. */
export interface RunEvent {
  call?: ToolCall;
  said?: unknown;
  /** Of the move that led to it. */
  place: number;
  /** Whether the agent made the call without a model's asking. */
  isAgents?: boolean;
}

/** Which values of arguments are worth telling apart. */
export type IsNotable = (tool: string, argument: string, value: unknown) => boolean;

const MOST_FIELDS = 40;
const outcomes = new WeakMap<ToolCall, string>();

/** The kind of a call's result or refusal, apart from the values that were sent. */
export function outcomeOf(call: ToolCall): string {
  if (!outcomes.has(call)) outcomes.set(call, describeOutcome(call));
  return outcomes.get(call)!;
}

function describeOutcome({ status, args, result, error, fault }: ToolCall): string {
  const sent = leavesOf(args).flatMap(({ value }) => (typeof value === 'string' && value !== '' ? value : []));
  const isSent = (word: string): boolean => sent.some((text) => text.includes(word));
  const gist = (text: string): string =>
    (text.slice(0, 200).match(/(?<![\w.@/-])\p{L}+(?![\w@/-])/gu) ?? [])
      .filter((word) => !isSent(word))
      .slice(0, 8)
      .join(' ');
  if (fault !== undefined) return fault;
  if (status !== 'ok') return `${status}: ${gist(error?.message ?? canonical(result))}`;
  const data = typeof result === 'string' ? (readJson(result) ?? result) : result;
  if (typeof data === 'string') return `ok: ${gist(data)}`;
  const fields = leavesOf(data)
    .slice(0, MOST_FIELDS)
    .map(({ name, value }) => {
      const isFlag = typeof value === 'boolean' || (/^(status|state)$/i.test(name) && typeof value === 'string');
      return `${name.replace(/.*\d.*/, '')}${isFlag ? `=${String(value)}` : typeof value === 'number' && value < 0 ? '<0' : ''}`;
    });
  return `ok: ${[...new Set(fields)].sort().join()}`;
}

export function behavioursIn(events: readonly RunEvent[], isNotable: IsNotable): Behaviour[] {
  const found: Behaviour[] = [];
  const changes: string[] = [];
  const times = new Map<string, number>();
  let said = '';
  const faults: string[] = [];
  let wasFaulted = false;
  for (const { call, place, isAgents, ...event } of events) {
    const add = (kind: Behaviour['kind'], key: string, score = 0): unknown =>
      found.push({ kind, key: `${kind} ${key}`, place, score });
    if (!call) {
      said += ` ${clip(canonical(event.said), 20)}`;
      add('turn', `${said} after ${changes.at(-1)}`);
      continue;
    }
    const { name, status, fault, args, agent } = call;
    const [isAccepted, outcome] = [status === 'ok', `${name} ${outcomeOf(call)}`];
    if (status === 'invalid' || status === 'unfinished') continue;
    if (wasFaulted && isAgents) add('recovery', `${faults.slice(-2).join()}, then ${name}`);
    wasFaulted = fault !== undefined;
    if (wasFaulted) faults.push(`${name} ${fault}`);
    add('outcome', `${agent} ${outcome}`);
    if (faults.length > 0) add('fault', `${faults.slice(-2).join()}, then ${name} ${status} ${times.get(name)}`);
    if (isAccepted) {
      const leaves = leavesOf(args);
      const notable = leaves.filter(
        (leaf) => typeof leaf.value === 'boolean' || isNotable(name, leaf.name, leaf.value),
      );
      for (const leaf of notable) add('value', `${name} ${leaf.name} ${String(leaf.value)}`);
      // The largest amount that gets through leaves the least room for the next call.
      for (const { name: argument, value } of seemsToRead(name) ? [] : leaves) {
        if (typeof value === 'number')
          add('amount', `${name} ${argument} ${notable.map((leaf) => leaf.value).join()}`, value);
      }
    }
    if (seemsToRead(name)) continue;
    if (said) add('turn', `${said}, then ${isAccepted ? name : outcome}`);
    add('pair', `${changes.at(-1)} ${isAccepted ? name : outcome}`);
    if (!isAccepted) continue;
    if (changes.length > 1) add('triple', `${changes.at(-2)} ${changes.at(-1)} ${name}`);
    changes.push(name);
    times.set(name, (times.get(name) ?? 0) + 1);
    add('state', `${[...times.keys()].sort().join()}, last ${name}`);
  }
  return found;
}
