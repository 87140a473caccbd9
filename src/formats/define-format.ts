import { UsageError } from '../errors/errors.ts';
import { assertFunction, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import { toText } from '../util/bytes.ts';
import { isList, isRecord } from '../util/values.ts';
import { emptyAssistant, modelReply } from './content.ts';
import { assertList, assertText, fieldsOf, textOf, wrongShape } from './fields.ts';
import type {
  EncodedBody,
  Entry,
  Format,
  FormatDefinition,
  Framing,
  ModelReply,
  ModelRequest,
  PartialEntry,
} from './format.ts';
import { parseReply } from './framing/json.ts';

/** Describes a model API, so that `formats` or `endpoints` can have it captured, scripted, recorded and replayed. */
export function defineFormat(definition: FormatDefinition): Format {
  assertDefinition(definition);
  return createFormat(definition, (framing, body, request) => definition.stream!.read(framing.decode(body), request));
}

type Stream = NonNullable<FormatDefinition['stream']>;
type StreamedReply = ReturnType<Stream['read']>;

/** The same, for a format that reads a stream's events once and in order, and so needs no list of them. */
export function defineSinglePassFormat(
  definition: Omit<FormatDefinition, 'stream'> & {
    stream: Omit<Stream, 'read'> & { read(events: Iterable<unknown>, request?: ModelRequest): StreamedReply };
  },
): Format {
  return createFormat(definition, (framing, body, request) =>
    definition.stream.read(framing.iterate?.(body) ?? framing.decode(body), request),
  );
}

function createFormat(
  definition: FormatDefinition,
  readStream: (framing: Framing, body: Uint8Array, request: ModelRequest | undefined) => StreamedReply,
): Format {
  const { name, provider = name, stream } = definition;
  return {
    name,
    provider,
    headers: definition.headers ?? [],
    matchesPath: (method, pathname) => definition.matchesPath?.(method, pathname) ?? false,
    matchesRequest(request) {
      try {
        return definition.matchesRequest(request);
      } catch {
        // It is shown every service's bodies, and need not guard each field that it reads.
        return false;
      }
    },
    readRequest(body, url, headers = {}) {
      const read = definition.readRequest(body, url, headers);
      const { model = null, streamed = false, version, tools = [], hasUnlistedTools = false, requiredTools } = read;
      const conversation = read.conversation.map(wholeEntry);
      return {
        model,
        streamed,
        version,
        tools,
        hasUnlistedTools,
        ...(requiredTools && { requiredTools }),
        ...(read.outputSchema !== undefined && { outputSchema: read.outputSchema }),
        conversation,
      };
    },
    decodeReply(body, contentType, request) {
      const framing = stream?.framings.find((each) => each.matches(body, contentType.toLowerCase()));
      if (!stream || !framing) return wholeReply(definition.readReply(parseReply(toText(body))));
      const reply = readStream(framing, body, request);
      if (!reply.state) throw wrongShape("a stream's `state`", '"whole" or "cut"', reply.state);
      return wholeReply(reply);
    },
    encodeReply(draft, request) {
      if (!request.streamed) return json(definition.writeReply(draft, request));
      if (!stream) throw new UsageError(`The request asks for a stream, but the format "${name}" has no \`stream\`.`);
      const framing = stream.framingFor?.(request.url) ?? stream.framings[0]!;
      return { contentType: framing.contentType, body: framing.encode(stream.write(draft, request)) };
    },
    encodeError: (status, message) => json(definition.writeError?.(status, message) ?? { error: { message } }),
  };
}

export const isFormat = (value: unknown): value is Format => isRecord(value) && 'decodeReply' in value;

const json = (value: unknown): EncodedBody => ({ contentType: 'application/json', body: JSON.stringify(value) });

function wholeEntry(entry: PartialEntry): Entry {
  if (entry.role !== 'assistant') return entry;
  const { text = '', toolCalls = [], results = [] } = entry;
  return { role: 'assistant', text, toolCalls, results };
}

/** A reader that overlooked the calls would make every `.not.toHaveCalledTool` pass, so it has to list them. */
function wholeReply(reply: Partial<ModelReply> & Pick<ModelReply, 'toolCalls'>): ModelReply {
  const { text, toolCalls, results = [] } = reply;
  for (const call of assertList(toolCalls, "a reply's `toolCalls`")) {
    assertText(fieldsOf(call).name, "a tool call's `name`");
  }
  return modelReply({ ...emptyAssistant(), text: text ?? '', toolCalls, results }, reply);
}

const REQUIRED = ['matchesRequest', 'readRequest', 'readReply', 'writeReply'] as const;
const OPTIONAL = ['matchesPath', 'writeError'] as const;

function assertDefinition(definition: FormatDefinition): void {
  assertOptions(
    definition ?? null,
    ['name', 'provider', 'headers', ...REQUIRED, ...OPTIONAL, 'stream'],
    'defineFormat',
  );
  const given = fieldsOf(definition);
  for (const [key, value] of Object.entries({ name: given.name, provider: given.provider ?? given.name })) {
    if (!textOf(value)) throw new UsageError(`A format's ${key} must be text, but is ${preview(value)}.`);
  }
  for (const key of [...REQUIRED, ...OPTIONAL.filter((each) => given[each] !== undefined)]) {
    assertFunction(given[key], `A format's ${key}`);
  }
  const { headers = [] } = given;
  if (!isList(headers) || !headers.every((header) => textOf(header)?.toLowerCase() === header)) {
    throw new UsageError(`A format's headers must be a list of names in lower case, but is ${preview(headers)}.`);
  }
  if (given.stream === undefined) return;

  assertOptions(given.stream, ['framings', 'framingFor', 'read', 'write'], "A format's stream");
  const { framings, framingFor, read, write } = fieldsOf(given.stream);
  if (!isList(framings) || framings.length === 0 || !framings.every(isFraming)) {
    throw new UsageError(
      "A format's stream.framings must be a list such as [framings.sse], in which each has contentType, matches, " +
        `decode and encode, but is ${preview(framings)}.`,
    );
  }
  assertFunction(read, "A format's stream.read");
  assertFunction(write, "A format's stream.write");
  if (framingFor !== undefined) assertFunction(framingFor, "A format's stream.framingFor");
}

function isFraming(value: unknown): boolean {
  const { contentType, matches, decode, encode } = fieldsOf(value);
  return typeof contentType === 'string' && [matches, decode, encode].every((each) => typeof each === 'function');
}
