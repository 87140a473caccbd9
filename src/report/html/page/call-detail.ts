import type { ModelCall, ToolCall } from '../../../trace/trace.ts';
import { type Child, h } from './dom.ts';
import type { Breach } from './hits.ts';
import { marked } from './search.ts';
import { valueView } from './value.ts';
import { asCost, asCount, asTime, atLeast, facts, notice } from './widgets.ts';

/** A value under a heading. The address knows it by `name`. */
export const labelled = (name: string, label: string, value: unknown): HTMLElement =>
  h('div', h('h4', label), valueView(name, value));

const markedIfAny = (text: string | null | undefined): Child => text && marked(text);

export function toolCallDetail(name: string, call: ToolCall, breaches: readonly Breach[]): Child {
  const { args, rawArgs, requestedArgs, result, error } = call;
  return [
    breaches.map(({ rule }) => h('p.bad', 'Breaks the rule: ', marked(rule))),
    h(
      'div.columns',
      labelled(
        `${name}.args`,
        rawArgs === undefined ? 'Arguments' : 'Arguments, which are not valid JSON',
        rawArgs ?? args,
      ),
      requestedArgs !== undefined && labelled(`${name}.asked`, 'Arguments that the model asked for', requestedArgs),
      result !== undefined && result !== error?.message && labelled(`${name}.result`, 'Result', result),
      error && h('div', h('h4', marked(error.name)), valueView(`${name}.error`, error.message)),
    ),
    facts({
      Status: marked(call.status),
      Time: asTime(call.durationMs),
      'Body ran': call.executed === null ? 'unknown' : call.executed ? 'yes' : 'no',
      'Answered by': call.stubbed ? 'a stub' : call.executedBy === 'provider' && 'the provider',
      Approval: markedIfAny(call.approval),
      'Injected fault': markedIfAny(call.fault),
      Agent: markedIfAny(call.agent),
      Id: marked(call.id),
    }),
  ];
}

export function modelCallDetail(call: ModelCall, isLowerBound: boolean): Child {
  const { usage, error, note } = call;
  const ifAny = (tokens: number | null | undefined): Child => Boolean(tokens) && asCount(tokens!);
  return [
    error && notice('bad', 'The reply broke off', h('p', marked(error.message))),
    note && notice('warn', marked(note)),
    facts({
      Model: markedIfAny(call.model) ?? 'unknown',
      Provider: markedIfAny(call.provider),
      Agent: markedIfAny(call.agent),
      'Input tokens': asCount(usage?.inputTokens ?? null),
      'Read from cache': ifAny(usage?.cacheReadTokens),
      'Written to cache': ifAny(usage?.cacheWriteTokens),
      'Output tokens': atLeast(asCount, isLowerBound)(usage?.outputTokens ?? null),
      Reasoning: ifAny(usage?.reasoningTokens),
      Cost: atLeast(asCost, isLowerBound)(call.costUsd),
      Time: asTime(call.durationMs),
      'Finish reason': markedIfAny(call.finishReason),
    }),
  ];
}
