// The parts of a run in which the filters find something.
import { type Row, rowsOf } from '../../../render/rows.ts';
import { isFailure, type Trace } from '../../../trace/trace.ts';
import { addTo } from '../../../util/values.ts';
import type { Route } from './route.ts';
import type { Search } from './search.ts';
import { valueText } from './value-text.ts';

/** A rule that a call broke. */
export interface Breach {
  readonly rule: string;
  readonly reason: string;
}

/** By each call's place in the trace. */
export type Breaches = ReadonlyMap<number, readonly Breach[]>;

export type Pane = 'waterfall' | 'conversation' | 'values' | 'rules';

/** A row, with its name in the address. */
export type NamedRow = Row & { readonly name: string };

export interface Hit {
  /** A row's name, or that of another part of the page. */
  readonly name: string;
  /** The panes that show it. There are none for what stands above the panes. */
  readonly panes: readonly Pane[];
}

export const namedRows = (trace: Trace): NamedRow[] =>
  rowsOf(trace).map((row, place) => Object.assign(row, { name: String(place + 1) }));

export function panesOf(row: Row): Pane[] {
  if (row.kind === 'step') return ['waterfall'];
  return row.kind === 'message' && row.message.role === 'system' ? ['conversation'] : ['waterfall', 'conversation'];
}

export function breachesOf({ rules }: Trace): Breaches {
  const breaches = new Map<number, Breach[]>();
  for (const { rule, violations } of rules) {
    for (const { index, reason } of violations) addTo(breaches, index, { rule, reason });
  }
  return breaches;
}

/** The parts that show the text. What most runs share, such as the system prompt, comes last. */
export function* textHits(trace: Trace, search: Search): Generator<Hit, undefined> {
  const holds = (values: readonly unknown[]): boolean =>
    values.some((value) => value !== undefined && search.isIn(valueText(value)));
  const { error, gaps, rules, input, output, metadata, id, tools } = trace;
  const breaches = breachesOf(trace);
  const rows = namedRows(trace);
  function* rowHits(firstPane: Pane): Generator<Hit> {
    for (const row of rows) {
      const panes = panesOf(row);
      if (panes[0] === firstPane && holds(contentOf(row, breaches))) yield { name: row.name, panes };
    }
  }

  yield* rowHits('waterfall');
  const notices = [
    ...(error ? [error.name, error.message] : []),
    ...gaps.map(({ reason }) => reason),
    ...rules.flatMap(({ undecided, violations, prevented = [] }) => [
      violations.length === 0 ? undecided : undefined,
      ...prevented.map(({ reason }) => reason),
    ]),
  ];
  if (holds(notices)) yield { name: 'notices', panes: [] };
  for (const [name, value] of Object.entries({ input, output, metadata })) {
    if (holds([value])) yield { name, panes: ['values'] };
  }
  yield* rowHits('conversation');
  if (holds([id, tools.map(({ name }) => name).join(', ') || undefined])) yield { name: 'about', panes: ['values'] };
  if (holds(rules.map(({ rule }) => rule))) yield { name: 'rules', panes: ['rules'] };
}

/** All that a row shows of the trace, when it is open. */
function contentOf(row: Row, breaches: Breaches): unknown[] {
  const present = (...texts: unknown[]): unknown[] => texts.filter(Boolean);
  switch (row.kind) {
    case 'message':
      return [row.message.text];
    case 'step': {
      const { model, provider, agent, finishReason, note, error } = row.step;
      return present(model, provider, agent, finishReason, note, error?.message);
    }
    case 'call': {
      const { name, id, status, approval, fault, agent, error, args, rawArgs, requestedArgs, result } = row.call;
      const broken = (breaches.get(row.index) ?? []).flatMap(({ rule, reason }) => [rule, reason]);
      const texts = present(name, id, status, approval, fault, agent, error?.name, error?.message, ...broken);
      return [...texts, rawArgs ?? args, requestedArgs, result];
    }
    case 'attempt':
      return present(row.attempt.message, row.attempt.status);
    case 'handoff':
      return [{ from: row.handoff.from, to: row.handoff.to }];
  }
}

/** The calls that the filters for a tool, a rule or an error ask for. */
export function callHits(trace: Trace, { status, tool, rule }: Route): Hit[] {
  const wantsBreach = status === 'violation' || rule !== undefined;
  const breaches = breachesOf(trace);
  return namedRows(trace).flatMap((row) => {
    if (row.kind !== 'call') return [];
    const broke = wantsBreach && breaches.get(row.index)?.some((each) => rule === undefined || each.rule === rule);
    const isOfTool = row.call.name === tool;
    const isWanted = status === 'error' ? isFailure(row.call) && (isOfTool || tool === undefined) : isOfTool;
    return broke || isWanted ? { name: row.name, panes: panesOf(row) } : [];
  });
}
