import { addressOf } from '../formats/endpoint-options.ts';
import { ignoreAdvice } from '../formats/endpoints.ts';
import type { Format, ModelRequest, ReplyDraft } from '../formats/index.ts';
import { preview } from '../redact/preview.ts';
import { errorResponse, type WireRequest, type WireResponse } from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import { count } from '../util/format.ts';
import type { Script, ScriptedReply, ScriptStep } from './script-steps.ts';

export { assertScript, type Script, type ScriptStep } from './script-steps.ts';

/** Gives runs their model replies from a script. The runs of a conversation share one place in it. */
export interface ScriptDouble {
  attach(this: void, run: Run): void;
  /** Says which step no request has reached, unless all that are left may be. */
  unused(): string | undefined;
}

export function scriptDouble(script: Script): ScriptDouble {
  let index = 0;
  let repeated = 0;
  let served = 0;

  const answer = ({ method, url, format, read }: WireRequest): WireResponse => {
    if (!format || !read) {
      throw new Error(
        `A script cannot answer ${method} ${addressOf(url)}, and a scripted run sends nothing to a provider. ` +
          'Scripts answer Chat Completions, Responses, Messages and generateContent requests, and those in `formats`. ' +
          `Stub the tool that makes this request, or use a recording.${ignoreAdvice(url, format)}`,
      );
    }
    const step = script[index];
    if (!step) throw new Error(ranOut(served, read) + whereAsked(url, format));
    if (++repeated >= (step.repeat ?? 1)) [index, repeated] = [index + 1, 0];
    return stepResponse(step, ++served, format, { ...read, url });
  };

  return {
    attach(run) {
      run.modelDouble = answer;
      run.emit({ type: 'source', source: 'scripted', isEmpty: script.length === 0 });
    },
    unused() {
      const first = script.findIndex((step, at) => at >= index && !step.optional && step.repeat !== Infinity);
      return first < 0 ? undefined : leftOver(script, first, first === index ? repeated : 0, served);
    },
  };
}

/** A step in a provider's words. `serial` keeps the ids of one reply apart from those of the others. */
export function stepResponse(
  step: ScriptStep,
  serial: number,
  format: Format,
  request: ModelRequest & { url: URL },
): WireResponse {
  if (typeof step.fault === 'number') {
    return errorResponse(format, step.fault, `The script injected HTTP ${step.fault}.`);
  }
  const reply: ScriptedReply = step.fault ? { text: 'This reply is cut off.' } : step;
  const draft = draftOf(reply, serial, request);
  const response = { status: 200, ...format.encodeReply(draft, request), hasPlaceholderUsage: !reply.usage };
  return step.fault ? { ...response, body: cutAfter(draft.text, response.body), cut: true } : response;
}

/** A format may split or encode the text, and is then cut in the middle. */
function cutAfter(text: string, body: string | Uint8Array): Uint8Array {
  const bytes = Buffer.from(body);
  const start = bytes.indexOf(text);
  return bytes.subarray(0, start < 0 ? bytes.length >> 1 : start + text.length);
}

function draftOf(step: ScriptedReply, serial: number, request: ModelRequest): ReplyDraft {
  const text = step.text ?? '';
  const toolCalls = (step.toolCalls ?? []).map(({ id, name, args = {}, rawArgs }, index) => ({
    id: id ?? `call_${serial}_${index + 1}`,
    name,
    argsText: rawArgs ?? JSON.stringify(args),
  }));
  // `assertScript` has checked that a step's own usage has both totals.
  const usage = (step.usage as ReplyDraft['usage'] | undefined) ?? {
    inputTokens: estimateTokens([request.tools, request.conversation]),
    outputTokens: estimateTokens([text, toolCalls]),
  };
  return { id: `resp_scripted_${serial}`, model: step.model ?? request.model ?? 'scripted', text, toolCalls, usage };
}

const CHARACTERS_PER_TOKEN = 4;

const estimateTokens = (content: unknown): number => Math.ceil(JSON.stringify(content).length / CHARACTERS_PER_TOKEN);

function whereAsked(url: URL, format: Format): string {
  const advice = ignoreAdvice(url, format);
  return advice && ` The request went to ${addressOf(url)}.${advice}`;
}

function leftOver(script: Script, index: number, uses: number, served: number): string {
  const step = script[index]!;
  const use = uses === 0 ? 'was never used' : `was used ${count(uses, 'time')} of ${step.repeat}`;
  return (
    `script[${index}] ${use}, since the agent made ${count(served, 'model request')}: ${preview(step, 200)}. ` +
    'If the agent was right to stop, remove the step or give it `optional: true`.'
  );
}

function ranOut(served: number, { conversation }: ModelRequest): string {
  const last = conversation.at(-1);
  const ending =
    last?.role === 'tool'
      ? `the result of ${last.name ?? 'a tool'}: ${preview(last.result, 200)}`
      : last && `the ${last.role} message ${preview(last.text, 200)}`;
  return (
    `The script ran out: it has ${count(served, 'reply', 'replies')}, and the agent asked the model again` +
    `${ending ? ` with ${ending}` : ''}. Add a step, or \`repeat\` to the last one.`
  );
}
