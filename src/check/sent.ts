import { CannotTellError } from '../errors/errors.ts';
import { REDACTED } from '../redact/credentials.ts';
import { preview } from '../redact/preview.ts';
import { redactorFor, redactText } from '../redact/redactor.ts';
import { sentBy, type SentRequest } from '../trace/sent.ts';
import type { Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { type RequestText, requestTexts, SHORTEST_FILE } from './request-texts.ts';
import { assertNoGap, type Explanation, type Verdict } from './verdict.ts';

const CONTEXT = 30;

export function checkSent(trace: Trace, wanted: string | RegExp, ignoreAttachments: boolean): Verdict {
  const requests = sentBy(trace)?.requests ?? [];
  const searched = new Set<unknown>();
  let attachment: string | undefined;
  for (const request of requests) {
    for (const found of requestTexts(request.body ?? {}, searched)) {
      if (isIn(found, wanted)) return { pass: true, explain: () => explainFind(trace, request, found, wanted) };
      if (found.isUnreadFile) attachment ??= redactText(`${nameOf(request)} has an attachment in ${found.path}`);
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
  if (attachment && !ignoreAttachments) {
    throw new CannotTellError(
      `${attachment}, and images, audio, PDF files and linked files are not searched. ` +
        'To check only the text, pass { ignoreAttachments: true }.',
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

/** A long run of base64 holds most short words by chance. */
function isIn({ text, isBase64 }: RequestText, wanted: string | RegExp): boolean {
  if (!isBase64) return indexIn(text, wanted) >= 0;
  if (typeof wanted === 'string') return wanted.length >= SHORTEST_FILE && text.includes(wanted);
  const matches = text.matchAll(new RegExp(wanted, `${wanted.flags.replace('g', '')}g`));
  for (const [match] of matches) if (match.length >= SHORTEST_FILE) return true;
  return false;
}

const nameOf = ({ step, address }: SentRequest): string =>
  step ? `the request of step ${step}` : `a request to ${address}`;

function explainFind(trace: Trace, request: SentRequest, found: RequestText, wanted: string | RegExp): Explanation {
  const { step } = request;
  // Credentials go before the text is cut, since half of one would not be known.
  const text = String(redactorFor(trace).field(found.text, found.name));
  const at = indexIn(text, wanted);
  const what = at < 0 && typeof wanted === 'string' ? REDACTED : preview(wanted);
  return {
    summary: redactText(`Expected ${what} not to be sent to a model, but ${nameOf(request)} has it in ${found.path}.`),
    details: [at < 0 ? 'It is part of a credential, which is not shown.' : around(text, at)],
    views: [{ trace, marks: step ? [{ step, note: 'sent here' }] : [] }],
  };
}

/** The text near a place, quoted on one line. */
export function around(text: string, at: number): string {
  const [start, end] = [Math.max(0, at - CONTEXT), at + 2 * CONTEXT];
  return JSON.stringify(`${start > 0 ? '…' : ''}${text.slice(start, end)}${end < text.length ? '…' : ''}`);
}
