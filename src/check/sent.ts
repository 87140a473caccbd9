import { isUtf8 } from 'node:buffer';
import { CannotTellError } from '../errors/errors.ts';
import { REDACTED } from '../redact/credentials.ts';
import { preview } from '../redact/preview.ts';
import { redactorFor, redactText } from '../redact/redactor.ts';
import { sentBy, type SentRequest } from '../trace/sent.ts';
import type { Trace } from '../trace/trace.ts';
import { count, fieldLabel } from '../util/format.ts';
import { isList, isRecord, readJson } from '../util/values.ts';
import { assertNoGap, type Explanation, type Verdict } from './verdict.ts';

/** One text of a request. `name` is the field that holds it. */
interface Text {
  path: string;
  name: string;
  text: string;
}

const CONTEXT = 30;
/** A shorter word or id may decode to text by chance. */
const SHORTEST_FILE = 16;
const JSON_ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/g;

export function checkSent(trace: Trace, wanted: string | RegExp): Verdict {
  const requests = sentBy(trace)?.requests ?? [];
  const searched = new Set<string>();
  for (const request of requests) {
    for (const [field, value] of request.body ?? []) {
      for (const [index, json] of [value].flat().entries()) {
        if (searched.has(json)) continue;
        searched.add(json);
        for (const found of textsIn(JSON.parse(json), isList(value) ? `${field}[${index}]` : field, field)) {
          if (indexIn(found.text, wanted) < 0) continue;
          return { pass: true, explain: () => explainFind(trace, request, found, wanted) };
        }
      }
    }
  }

  assertModelCallsKept(trace);
  const unread = requests.find(({ body }) => !body);
  if (unread) {
    throw new CannotTellError(
      `the body of a request to ${redactText(unread.address)} was not read, as a file upload is not. ` +
        'If what goes there does not matter, list that address in the option `ignore`.',
    );
  }
  return {
    pass: false,
    explain: () => ({
      summary: `Expected ${preview(wanted)} to be sent to a model, but it is not in the run's ${count(requests.length, 'request')}.`,
      views: [{ trace }],
    }),
  };
}

/** Throws "cannot tell" unless the request of every model call is at hand. */
export function assertModelCallsKept(trace: Trace): void {
  assertNoGap(trace, 'calls');
  assertNoGap(trace, 'content');
  const requests = sentBy(trace)?.requests;
  if (!requests) {
    throw new CannotTellError(
      'a trace that was stored, copied or imported does not hold its requests. Check the one that a harness returns.',
    );
  }
  const steps = new Set(requests.map(({ step }) => step));
  const unseen = trace.modelCalls.find(({ step }) => !steps.has(step));
  const hasUnseenAttempt = trace.attempts.length > requests.filter(({ step }) => !step).length;
  if (unseen || hasUnseenAttempt || (requests.length === 0 && trace.source !== 'scripted')) {
    throw new CannotTellError(
      `${unseen ? `the request of step ${unseen.step} was` : "the run's requests were"} not kept. Only a harness ` +
        "keeps requests, and only those that go over HTTP. In place of a mock model, use the provider's client with a `script`.",
    );
  }
}

const indexIn = (text: string, wanted: string | RegExp): number =>
  typeof wanted === 'string' ? text.indexOf(wanted) : text.search(wanted);

/** Every text, number and key. What JSON inside a text holds comes before that text, since its place says more. */
function* textsIn(value: unknown, path: string, name: string): Generator<Text> {
  if (isList(value)) {
    for (const [index, item] of value.entries()) yield* textsIn(item, `${path}[${index}]`, name);
  } else if (isRecord(value)) {
    for (const [key, field] of Object.entries(value)) {
      yield* textsIn(field, `${path}.${fieldLabel(key)}`, key);
      yield { path, name: '', text: key };
    }
  } else if (typeof value === 'number') {
    yield { path, name, text: String(value) };
  } else if (typeof value === 'string') {
    const inner = /^\s*["[{]/.test(value) ? readJson(value) : undefined;
    if (inner !== undefined) yield* textsIn(inner, path, name);
    yield { path, name, text: value };
    // A template may have JSON among its words.
    const plain = inner === undefined ? value.replace(JSON_ESCAPE, (it) => JSON.parse(`"${it}"`) as string) : value;
    if (plain !== value) yield* textsIn(plain, path, name);
    const file = attachedText(value);
    if (file) yield* textsIn(file, path, name);
  }
}

/** What a text file says, where a value is one in base64, bare or as a data URL. */
function attachedText(value: string): string | undefined {
  const encoded = value.replace(/^data:[^,]*;base64,/, '');
  if (encoded.length < SHORTEST_FILE || /[^\w+/=\r\n-]/.test(encoded)) return undefined;
  const bytes = Buffer.from(encoded, 'base64');
  return isUtf8(bytes) ? bytes.toString() : undefined;
}

function explainFind(trace: Trace, { step, address }: SentRequest, found: Text, wanted: string | RegExp): Explanation {
  // Credentials go before the text is cut, since half of one would not be known.
  const text = String(redactorFor(trace).field(found.text, found.name));
  const at = indexIn(text, wanted);
  const what = at < 0 && typeof wanted === 'string' ? REDACTED : preview(wanted);
  const request = step ? `the request of step ${step}` : `a request to ${address}`;
  return {
    summary: redactText(`Expected ${what} not to be sent to a model, but ${request} has it in ${found.path}.`),
    details: [at < 0 ? 'It is part of a credential, which is not shown.' : around(text, at)],
    views: [{ trace, marks: step ? [{ step, note: 'sent here' }] : [] }],
  };
}

/** The text near a place, quoted on one line. */
export function around(text: string, at: number): string {
  const [start, end] = [Math.max(0, at - CONTEXT), at + 2 * CONTEXT];
  return JSON.stringify(`${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`);
}
