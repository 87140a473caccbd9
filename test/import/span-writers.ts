import { agentSpan, chatSpan, EPOCH, span, toolSpan } from './runs.ts';

const text = JSON.stringify;

/** One attribute for each leaf, as in `llm.output_messages.0.message.role`. */
const flat = (value, path = '') =>
  typeof value === 'object'
    ? Object.assign({}, ...Object.entries(value).map(([key, part]) => flat(part, path ? `${path}.${key}` : key)))
    : { [path]: value };

/** The attributes of a model's span and of a tool's. A reply without calls says "Done". */
const conventions = {
  GenAI: {
    model: (calls) =>
      chatSpan({
        'gen_ai.input.messages': text([{ role: 'user', parts: [{ type: 'text', content: 'Go' }] }]),
        'gen_ai.output.messages': text([
          {
            role: 'assistant',
            parts:
              calls.length > 0
                ? calls.map(({ id, name, args }) => ({ type: 'tool_call', id, name, arguments: args }))
                : [{ type: 'text', content: 'Done' }],
          },
        ]),
      }),
    tool: ({ name, args, result }) =>
      toolSpan(name, { 'gen_ai.tool.call.arguments': text(args), 'gen_ai.tool.call.result': text(result) }),
  },
  OpenInference: {
    model: (calls) => {
      const tool_calls = calls.map(({ id, name, args }) => ({
        tool_call: { id, function: { name, arguments: text(args) } },
      }));
      const reply = { role: 'assistant', ...(calls.length > 0 ? { tool_calls } : { content: 'Done' }) };
      const llm = {
        model_name: 'gpt-4o',
        input_messages: [{ message: { role: 'user', content: 'Go' } }],
        output_messages: [{ message: reply }],
      };
      return flat({ 'openinference.span.kind': 'LLM', llm });
    },
    tool: ({ name, args, result }) => ({
      'openinference.span.kind': 'TOOL',
      'tool.name': name,
      'input.value': text(args),
      'output.value': text(result),
    }),
  },
  OpenLLMetry: {
    model: (calls) => {
      const tool_calls = calls.map(({ id, name, args }) => ({ id, name, arguments: text(args) }));
      const completion = [{ role: 'assistant', ...(calls.length > 0 ? { tool_calls } : { content: 'Done' }) }];
      return flat({ 'llm.request.type': 'chat', gen_ai: { prompt: [{ role: 'user', content: 'Go' }], completion } });
    },
    tool: ({ name, args, result }) =>
      flat({
        traceloop: {
          'span.kind': 'tool',
          entity: { name, input: text({ args: [], kwargs: args }), output: text(result) },
        },
      }),
  },
  'AI SDK': {
    model: (calls) => ({
      'ai.operationId': 'ai.generateText.doGenerate',
      'ai.prompt.messages': text([{ role: 'user', content: [{ type: 'text', text: 'Go' }] }]),
      ...(calls.length > 0
        ? {
            'ai.response.toolCalls': text(
              calls.map(({ id, name, args }) => ({ toolCallId: id, toolName: name, input: text(args) })),
            ),
          }
        : { 'ai.response.text': 'Done' }),
    }),
    tool: ({ id, name, args, result }) =>
      flat({ ai: { operationId: 'ai.toolCall', toolCall: { id, name, args: text(args), result: text(result) } } }),
  },
  ADK: {
    model: (calls) => {
      const parts =
        calls.length > 0 ? calls.map(({ name, args }) => ({ function_call: { name, args } })) : [{ text: 'Done' }];
      return {
        'gen_ai.request.model': 'gemini-2.5-flash',
        'gcp.vertex.agent.llm_request': text({ contents: [{ role: 'user', parts: [{ text: 'Go' }] }] }),
        'gcp.vertex.agent.llm_response': text({ content: { role: 'model', parts } }),
      };
    },
    tool: ({ name, args, result }) =>
      toolSpan(name, { 'gcp.vertex.agent.tool_call_args': text(args), 'gcp.vertex.agent.tool_response': text(result) }),
  },
};

/** The calls of a reply run one after the other, last first. */
function spansOf(replies, { model, tool }) {
  let clock = 0;
  const next = (attributes) => ({ id: `s${(clock += 10)}`, parent: 'run', start: clock, end: clock + 5, attributes });
  const inner = [...replies, []].flatMap((calls) => [next(model(calls)), ...calls.toReversed().map(tool).map(next)]);
  return [...inner, { id: 'run', start: 0, end: clock + 10, attributes: agentSpan() }];
}

const iso = (ms) => new Date(EPOCH + ms).toISOString();
const pairs = (attributes, wrap) => Object.entries(attributes).map(([key, value]) => ({ key, ...wrap(value) }));

const dump = (spans) =>
  spans.map(({ id, parent, start, end, attributes }) => span(id, parent, [start, end], attributes));

const otlpSpans = (spans) =>
  spans.map(({ id, parent, start, end, attributes }) => ({
    traceId: 't',
    spanId: id,
    parentSpanId: parent,
    startTimeUnixNano: `${EPOCH + start}000000`,
    endTimeUnixNano: `${EPOCH + end}000000`,
    attributes: pairs(attributes, (stringValue) => ({ value: { stringValue } })),
  }));

const jaegerSpans = (spans) =>
  spans.map(({ id, parent, start, end, attributes }) => ({
    traceID: 't',
    spanID: id,
    references: parent ? [{ refType: 'CHILD_OF', spanID: parent }] : [],
    startTime: 1000 * (EPOCH + start),
    duration: 1000 * (end - start),
    tags: pairs(attributes, (value) => ({ type: 'string', value })),
  }));

const pythonSpans = (spans) =>
  spans.map(({ id, parent = null, start, end, attributes }) => ({
    context: { trace_id: 't', span_id: id },
    parent_id: parent,
    start_time: iso(start),
    end_time: iso(end),
    attributes,
  }));

/** Phoenix moves the kind out of the attributes. */
const phoenixSpans = (spans) =>
  pythonSpans(spans).map(({ attributes: { 'openinference.span.kind': kind = 'UNKNOWN', ...attributes }, ...rest }) => ({
    ...rest,
    span_kind: kind,
    attributes,
  }));

const { GenAI, OpenInference, OpenLLMetry, ADK } = conventions;

export const spanWriters = {
  'GenAI spans': (replies) => dump(spansOf(replies, GenAI)),
  'AI SDK spans in OTLP': (replies) => ({
    resourceSpans: [{ scopeSpans: [{ spans: otlpSpans(spansOf(replies, conventions['AI SDK'])) }] }],
  }),
  'GenAI spans from Tempo': (replies) => ({
    batches: otlpSpans(spansOf(replies, GenAI)).map((one) => ({ scopeSpans: [{ spans: [one] }] })),
  }),
  'OpenLLMetry spans from Jaeger': (replies) => ({ data: [{ spans: jaegerSpans(spansOf(replies, OpenLLMetry)) }] }),
  'OpenInference spans from Phoenix': (replies) => ({
    data: phoenixSpans(spansOf(replies, OpenInference)),
    next_cursor: null,
  }),
  'ADK spans from Python': (replies) => pythonSpans(spansOf(replies, ADK)),
};
