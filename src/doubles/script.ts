import { addressOf } from '../formats/endpoint-options.ts';
import { ignoreAdvice } from '../formats/endpoints.ts';
import { fieldsOf, listOf } from '../formats/fields.ts';
import type { Format, ModelRequest, ReplyDraft } from '../formats/index.ts';
import { preview } from '../redact/preview.ts';
import { errorResponse, type WireRequest, type WireResponse } from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import { estimateTokens } from '../util/estimate-tokens.ts';
import { ScriptCursor } from './script-cursor.ts';
import type { Script, ScriptedReply, ScriptStep } from './script-steps.ts';

export { assertScript, type Script, type ScriptStep } from './script-steps.ts';

/** Gives runs their model replies from a script. The runs of a conversation share one place in it. */
export interface ScriptDouble {
  attach(this: void, run: Run): void;
  /** Says which step no request has reached, unless all that are left may be. */
  unused(): string | undefined;
}

export function scriptDouble(script: Script): ScriptDouble {
  const cursor = new ScriptCursor(script);

  const answer = ({ method, url, format, read, agent = null }: WireRequest): WireResponse => {
    if (!format || !read) {
      throw new Error(
        `A script cannot answer ${method} ${addressOf(url)}, and a scripted run sends nothing to a provider. ` +
          'Scripts answer the APIs that tracespec reads, and those in `formats`. ' +
          `Stub the tool that makes this request, or use a recording.${ignoreAdvice(url, format)}`,
      );
    }
    const step = cursor.take({ ...read, agent }, () => whereAsked(url, format));
    return stepResponse(step, cursor.served, format, { ...read, url });
  };

  return {
    attach(run) {
      run.modelDouble = answer;
      run.emit({ type: 'source', source: 'scripted', isEmpty: script.length === 0 });
    },
    unused: () => cursor.unused(),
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
  const reply: ScriptedReply = step.fault ? { text: 'This reply is cut off.' } : withJson(step, request);
  const draft = draftOf(reply, serial, request);
  const response = { status: 200, ...format.encodeReply(draft, request), hasPlaceholderUsage: !reply.usage };
  return step.fault ? { ...response, body: cutAfter(draft.text, response.body), cut: true } : response;
}

/** Structured output is text, unless the request demands a call. Among several tools, its fields must single one out. */
function withJson(step: ScriptedReply, { tools, requiredTools = [] }: ModelRequest): ScriptedReply {
  const { json } = step;
  if (json === undefined) return step;
  if (requiredTools.length === 0) return { ...step, text: JSON.stringify(json) };
  const keys = Object.keys(fieldsOf(json));
  const takesJson = (name: string): boolean => {
    const { properties, required } = fieldsOf(tools.find((tool) => tool.name === name)?.inputSchema);
    return (
      keys.every((key) => key in fieldsOf(properties)) && listOf(required).every((key) => keys.includes(key as string))
    );
  };
  const [name, ...others] = requiredTools.length === 1 ? requiredTools : requiredTools.filter(takesJson);
  if (name !== undefined && others.length === 0) return { ...step, toolCalls: [{ name, args: json }] };
  throw new Error(
    `A step has the json ${preview(json, 200)}, but the request demands a call of one of ${requiredTools.join(', ')}, ` +
      `and ${name === undefined ? 'none' : 'more than one'} of them takes these fields. Write the step with \`toolCalls\`.`,
  );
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
    offered: request.tools.find((tool) => tool.name === name),
  }));
  // `assertScript` has checked that a step's own usage has both totals.
  const usage = (step.usage as ReplyDraft['usage'] | undefined) ?? {
    inputTokens: estimateTokens([request.tools, request.conversation]),
    outputTokens: estimateTokens([text, toolCalls.map((call) => ({ ...call, offered: undefined }))]),
  };
  return { id: `resp_scripted_${serial}`, model: step.model ?? request.model ?? 'scripted', text, toolCalls, usage };
}

function whereAsked(url: URL, format: Format): string {
  const advice = ignoreAdvice(url, format);
  return advice && ` The request went to ${addressOf(url)}.${advice}`;
}
