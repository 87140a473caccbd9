import { CannotTellError } from '../errors/errors.ts';
import { previewField } from '../redact/preview.ts';
import { redactorFor, redactText } from '../redact/redactor.ts';
import { HeldHistories, sentBy, type SentRequest } from '../trace/sent.ts';
import type { ModelCall, Trace } from '../trace/trace.ts';
import { count, dollars } from '../util/format.ts';
import { addTo } from '../util/values.ts';
import { type Change, firstChange, type Prompt, promptReader } from './prompt-prefix.ts';
import { around, assertModelCallsKept } from './sent.ts';
import type { Explanation, Verdict } from './verdict.ts';

/** A request that was answered. */
interface Step {
  request: SentRequest;
  call: ModelCall;
  prompt: Prompt;
  /** The request whose reply is the last in this one's history. */
  follows?: Step | undefined;
}

interface Break {
  earlier: ModelCall;
  later: ModelCall;
  change: Change;
}

export function checkPromptCache(trace: Trace): Verdict {
  const steps = stepsOf(trace);
  const breaks: Break[] = [];
  let compared = 0;
  for (const [index, step] of steps.entries()) {
    let earlier = step.follows;
    // Another agent or model may have had a turn in between.
    while (earlier && !sharesCache(earlier, step)) earlier = earlier.follows;
    earlier ??= steps.slice(0, index).findLast((other) => isRepeatedBy(other, step));
    if (!earlier) continue;
    compared++;
    const change = firstChange(earlier.prompt, step.prompt);
    if (change) breaks.push({ earlier: earlier.call, later: step.call, change });
  }
  if (breaks.length > 0) return { pass: false, explain: () => explainBreaks(trace, breaks, compared) };

  assertModelCallsKept(trace);
  const unread = steps.find(({ prompt }) => prompt.messages.length === 0 && !prompt.isHeld);
  if (unread) throw new CannotTellError(`no messages were found in the request of step ${unread.call.step}.`);
  if (compared === 0) {
    throw new CannotTellError(
      'no request continues an earlier one of the same agent and model, so there is no prefix to keep. ' +
        'Check a run in which the model calls a tool, or the trace of a whole conversation.',
    );
  }
  const summary = `Expected the prompt cache to be lost, but ${count(compared, 'request')} kept the prefix and none changed it.`;
  return { pass: true, explain: () => ({ summary, views: [{ trace }] }) };
}

function stepsOf(trace: Trace): Step[] {
  const read = promptReader();
  const steps: Step[] = [];
  const byReply = new Map<string, Step[]>();
  const held = new HeldHistories<Step>();
  for (const request of sentBy(trace)?.requests ?? []) {
    const call = trace.modelCalls[(request.step ?? 0) - 1];
    if (!call) continue;
    const step: Step = { request, call, prompt: read(request.body ?? {}) };
    const candidates = request.lastReply.flatMap((mark) => byReply.get(mark) ?? []);
    step.follows = step.prompt.isHeld ? held.noteRequest(step, request.body!) : closest(step, candidates);
    held.noteReply(step, request.reply.id);
    for (const mark of request.reply.marks) addTo(byReply, mark, step);
    steps.push(step);
  }
  return steps;
}

/** Of requests with like replies: the one with most of the reply, then with most parts in common, then the latest. */
function closest(step: Step, candidates: Step[]): Step | undefined {
  const { request, prompt } = step;
  const valuesOf = ({ tools, system, messages }: Prompt): unknown[] =>
    [...tools, ...system, ...messages].map(({ value }) => value);
  const own = new Set(valuesOf(prompt));
  const marksOf = (other: Step): number =>
    request.lastReply.filter((it) => other.request.reply.marks.includes(it)).length;
  // Two questions after the same examples do not follow each other, even if an answer is that of the last example.
  const isSibling = (other: Step): boolean =>
    other.prompt.messages.length === prompt.messages.length &&
    prompt.messages.slice(0, -1).every(({ value }, index) => value === other.prompt.messages[index]!.value);
  const others = [...new Set(candidates)].filter((other) => !isSibling(other));
  const most = Math.max(...others.map(marksOf));
  return others
    .filter((other) => marksOf(other) === most)
    .map((other) => ({ other, shared: valuesOf(other.prompt).filter((it) => own.has(it)).length }))
    .sort((a, b) => a.shared - b.shared || a.other.call.tick - b.other.call.tick)
    .at(-1)?.other;
}

function sharesCache(a: Step, b: Step): boolean {
  const fields = ['agent', 'parentId', 'provider', 'side'] as const;
  return a.request.model === b.request.model && fields.every((field) => a.call[field] === b.call[field]);
}

/** A request may start with an earlier one and lack its reply, as when it is sent again. */
function isRepeatedBy(earlier: Step, later: Step): boolean {
  const isWhole = !earlier.prompt.isHeld && !later.prompt.isHeld;
  return isWhole && sharesCache(earlier, later) && !firstChange(earlier.prompt, later.prompt);
}

function explainBreaks(trace: Trace, breaks: Break[], compared: number): Explanation {
  const { earlier, later, change } = breaks[0]!;
  const place = `${change.isReordered ? 'the order of the keys in ' : ''}${redactText(change.path)}`;
  const [before, after] = sidesOf(trace, change);
  return {
    summary: `Expected each request to start with the one before, but step ${later.step} changed ${place}.`,
    details: [
      `Step ${earlier.step}: ${before}`,
      `Step ${later.step}: ${after}`,
      `The prefix changed in ${breaks.length} of ${count(compared, 'follow-up request')}. ${lossOf(trace, breaks)}`,
    ],
    views: [
      { trace, marks: breaks.map((it) => ({ step: it.later.step, note: `changed ${redactText(it.change.path)}` })) },
    ],
  };
}

function sidesOf(trace: Trace, { name, before, after }: Change): string[] {
  const redactor = redactorFor(trace);
  if (typeof before !== 'string' || typeof after !== 'string') {
    return [before, after].map((value) => (value === undefined ? 'nothing' : previewField(name, value)));
  }
  const [was, is] = [String(redactor.field(before, name)), String(redactor.field(after, name))];
  if (was === is) return ['a credential, which is not shown', 'another credential'];
  let at = 0;
  while (was[at] === is[at]) at++;
  return [around(was, at), around(is, at)];
}

/** The earlier request's input is what the cache could have given, less what it did give. */
function lossOf(trace: Trace, breaks: Break[]): string {
  const { costOf } = sentBy(trace)!;
  let [tokens, usd] = [0, 0];
  for (const { earlier, later } of breaks) {
    const { usage } = later;
    const cacheable = earlier.usage?.inputTokens;
    if (cacheable == null || usage?.inputTokens == null) return 'The loss is not known, since no tokens were counted.';
    const read = usage.cacheReadTokens ?? 0;
    const lost = Math.max(0, Math.min(cacheable, usage.inputTokens) - read);
    const cacheWriteTokens = Math.max(0, (usage.cacheWriteTokens ?? 0) - lost);
    const ifKept = costOf({ ...later, usage: { ...usage, cacheReadTokens: read + lost, cacheWriteTokens } });
    tokens += lost;
    usd += (costOf(later) ?? NaN) - (ifKept ?? NaN);
  }
  const cost = Number.isNaN(usd) ? 'at a price that is not known' : `which cost ${dollars(Math.max(usd, 0))} more`;
  return `Up to ${count(tokens, 'input token')} missed the cache, ${cost}.`;
}
