import type { RequestFacts } from '../collector/events.ts';
import type { Entry, ModelRequest } from '../formats/index.ts';
import { offersTools } from '../formats/tool-choice.ts';
import type { MessageEvent } from '../trace/events.ts';
import type { Message } from '../trace/trace.ts';
import { isList, isRecord, isUnknown } from '../util/values.ts';

/**
 * Finds the system prompt, and what the user said, in the agent's own requests. Code writes most of the text that is
 * sent in the user's role, so only text that is in the run's input counts. The requests show which parts of a
 * structured input are put to the model as the user's words, and when.
 */
export class Dialogue {
  /** The input's texts that the user has yet to be heard saying. One that is there twice can be said twice. */
  private readonly unsaid: string[];
  /** The same without the earlier turns of a history, which a side request may quote before anything else is sent. */
  private readonly current: ReadonlySet<string>;
  private hasBegun = false;

  constructor(input: unknown) {
    // An input that is text is in the trace from the start.
    this.unsaid = typeof input === 'string' ? [] : userTextsIn(input);
    this.current = new Set(userTextsIn(input, latestTurnOf));
  }

  /** `known` holds the run's messages so far. */
  newMessages(conversation: readonly Entry[], known: readonly Message[]): MessageEvent[] {
    const needsSystem = !this.hasBegun && !known.some(({ role }) => role === 'system');
    this.hasBegun = true;
    const system = needsSystem ? textsOf('system', conversation) : [];
    const user = this.unsaid.length > 0 ? this.userTexts(conversation, known) : [];
    return [...system.map((text) => message('system', text)), ...user.map((text) => message('user', text))];
  }

  private userTexts(conversation: readonly Entry[], known: readonly Message[]): string[] {
    if (!known.some(({ role }) => role === 'user')) return this.opening(conversation);
    // An input may hold the answers to the agent's questions. A retry sends one of them again.
    if (known.at(-1)?.role === 'user') return [];
    const reply = conversation.findLastIndex(({ role }) => role === 'assistant');
    return textsOf('user', conversation.slice(reply + 1)).filter((text) => this.take(text));
  }

  private opening(conversation: readonly Entry[]): string[] {
    // What came before the last stretch of user text belongs to earlier turns.
    const end = conversation.findLastIndex(({ role }) => role === 'user') + 1;
    const start = conversation.slice(0, end).findLastIndex(({ role }) => role !== 'user') + 1;
    for (const text of textsOf('user', conversation.slice(0, start))) this.take(text);

    const latest = textsOf('user', conversation.slice(start, end));
    const verbatim = latest.filter((text) => this.current.has(text.trim()) && this.take(text));
    if (verbatim.length > 0) return verbatim;
    const quoted = this.quotedIn(latest.join('\n')).filter((text) => this.take(text));
    return quoted.length > 0 ? [quoted.join('\n')] : [];
  }

  /** The input's texts that a template holds, as they are or as JSON, in its order. */
  private quotedIn(template: string): string[] {
    const places = [...new Set(this.unsaid)]
      .filter((text) => this.current.has(text))
      .map((text) => ({
        text,
        at: Math.max(indexOfWords(template, text), indexOfWords(template, JSON.stringify(text))),
      }));
    return places
      .filter(({ at }) => at >= 0)
      .sort((a, b) => a.at - b.at)
      .map(({ text }) => text);
  }

  private take(text: string): boolean {
    const index = this.unsaid.indexOf(text.trim());
    if (index >= 0) this.unsaid.splice(index, 1);
    return index >= 0;
  }
}

export function factsOf(request: ModelRequest): RequestFacts {
  const { conversation, streamed } = request;
  const last = conversation.findLastIndex(({ role }) => role === 'assistant');
  const reply = conversation[last];
  return {
    requiresCall: Boolean(request.requiredTools?.length),
    usesTools: offersTools(request) || conversation.slice(last + 1).some(({ role }) => role === 'tool'),
    streamed,
    system: textsOf('system', conversation),
    lastReply: reply?.role === 'assistant' ? reply.text : undefined,
  };
}

const message = (role: Message['role'], text: string): MessageEvent => ({
  type: 'message',
  witness: 'wire',
  role,
  text,
});

function textsOf(role: 'system' | 'user', entries: readonly Entry[]): string[] {
  return entries.flatMap((entry) => (entry.role === role && entry.text ? [entry.text] : []));
}

/** The fields of a message or of its parts that say what it is, and not what it says. */
const LABELS = new Set(['role', 'type']);
const OTHER_ROLES = new Set<unknown>(['assistant', 'model', 'system', 'developer', 'tool', 'function']);

/** Every text in a snapshot of the input, apart from the messages of others in a history. */
function userTextsIn(value: unknown, itemsOf = (list: readonly unknown[]) => list): string[] {
  if (typeof value === 'string') return value.trim() ? [value.trim()] : [];
  if (isList(value)) return itemsOf(value).flatMap((item) => userTextsIn(item, itemsOf));
  if (!isRecord(value) || ArrayBuffer.isView(value) || isUnknown(value) || OTHER_ROLES.has(value.role)) return [];
  return Object.entries(value).flatMap(([key, field]) => (LABELS.has(key) ? [] : userTextsIn(field, itemsOf)));
}

/** A history from its last stretch of user messages on. Any other list is left whole. */
function latestTurnOf(list: readonly unknown[]): readonly unknown[] {
  const roles = list.map((item) => (isRecord(item) ? item.role : undefined));
  const before = roles.slice(0, Math.max(roles.lastIndexOf('user'), 0));
  return list.slice(before.findLastIndex((role) => OTHER_ROLES.has(role)) + 1);
}

const WORD_CHARACTER = /[a-z\d]/i;

/** As `indexOf`, but "en" is not in "then". */
function indexOfWords(text: string, part: string): number {
  const splitsWord = (at: number): boolean =>
    WORD_CHARACTER.test(text[at - 1] ?? '') && WORD_CHARACTER.test(text[at] ?? '');
  let at = text.indexOf(part);
  while (at >= 0 && (splitsWord(at) || splitsWord(at + part.length))) at = text.indexOf(part, at + 1);
  return at;
}
