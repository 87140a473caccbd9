import type { ModelCall, ToolCall } from '../../../trace/trace.ts';
import { type Child, h } from './dom.ts';
import { valueView } from './value.ts';
import { asCost, asCount, asTime, facts, notice } from './widgets.ts';

/** A rule that a call broke. */
export interface Breach {
  readonly rule: string;
  readonly reason: string;
}

export const labelled = (label: string, value: unknown): HTMLElement => h('div', h('h4', label), valueView(value));

export function toolCallDetail(call: ToolCall, breaches: readonly Breach[]): Child {
  return [
    breaches.map(({ rule }) => h('p.bad', `Breaks the rule: ${rule}`)),
    h(
      'div.columns',
      call.rawArgs === undefined
        ? labelled('Arguments', call.args)
        : labelled('Arguments, which are not valid JSON', call.rawArgs),
      call.requestedArgs !== undefined && labelled('Arguments that the model asked for', call.requestedArgs),
      call.result !== undefined && call.result !== call.error?.message && labelled('Result', call.result),
      call.error && labelled(call.error.name, call.error.message),
    ),
    facts({
      Status: call.status,
      Time: asTime(call.durationMs),
      'Body ran': call.executed === null ? 'unknown' : call.executed ? 'yes' : 'no',
      'Answered by': call.stubbed ? 'a stub' : call.executedBy === 'provider' && 'the provider',
      Approval: call.approval,
      'Injected fault': call.fault,
      Agent: call.agent,
      Id: call.id,
    }),
  ];
}

export function modelCallDetail(call: ModelCall): Child {
  const { usage, error, note } = call;
  const ifAny = (tokens: number | null | undefined): Child => Boolean(tokens) && asCount(tokens!);
  return [
    error && notice('bad', 'The reply broke off', h('p', error.message)),
    note && notice('warn', note),
    facts({
      Model: call.model ?? 'unknown',
      Provider: call.provider,
      Agent: call.agent,
      'Input tokens': asCount(usage?.inputTokens ?? null),
      'Read from cache': ifAny(usage?.cacheReadTokens),
      'Written to cache': ifAny(usage?.cacheWriteTokens),
      'Output tokens': asCount(usage?.outputTokens ?? null),
      Reasoning: ifAny(usage?.reasoningTokens),
      Cost: asCost(call.costUsd),
      Time: asTime(call.durationMs),
      'Finish reason': call.finishReason,
    }),
  ];
}
