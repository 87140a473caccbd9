import { previewField } from '../../trace/preview.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { findUnknown, kindOf } from '../../trace/values.ts';
import { lacking } from '../pattern.ts';
import { requireWhole } from '../verdict.ts';
import type { KeyReader } from './keys.ts';
import type { Judge, Subject } from './subject.ts';

/** A text that the agent had seen by some tick, as its words with a space around each. */
interface Source {
  words: string;
  tick: number;
}

// Scripts that are written without spaces count letter by letter.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
let wordShape: RegExp | undefined;

/** Case and punctuation are dropped, and 42.50 is 42.5. */
function wordsOf(text: string): string[] {
  wordShape ??= new RegExp(String.raw`[${UNSPACED}]|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}_])+(?:(?<=\d)\.\d+)*`, 'gu');
  const words = text.toLowerCase().match(wordShape) ?? [];
  return words.map((word) => (/^\d+\.\d+$/.test(word) ? word.replace(/\.?0*$/, '') : word));
}

function leavesOf(value: unknown, withKeys: boolean, leaves: string[] = []): string[] {
  if (typeof value !== 'object') leaves.push(`${value as string | undefined}`);
  else if (value === null || ArrayBuffer.isView(value)) return leaves;
  else if (kindOf(value) === 'Date') leaves.push((value as Date).toJSON());
  else if (Symbol.iterator in value) for (const item of value as Iterable<unknown>) leavesOf(item, withKeys, leaves);
  else leavesOf(withKeys ? Object.entries(value) : Object.values(value), withKeys, leaves);
  return leaves;
}

/** Judges `groundedIn`. A failed call's result does not count, since errors echo what was asked. */
export function groundingJudge(argument: KeyReader, subject: Subject): Judge {
  const { trace } = subject;
  const firstSeen = new Map<string, number>();
  const see = (text: string, tick: number): void => {
    if (!(firstSeen.get(text)! <= tick)) firstSeen.set(text, tick);
  };
  for (const { role, text, tick } of trace.messages) if (role === 'user') see(text, tick);
  for (const leaf of trace.input == null ? [] : inputTexts(trace.input)) see(leaf, 0);
  const results = trace.toolCalls.filter((call) => call.status === 'ok' && call.result !== undefined);
  for (const call of results) for (const leaf of leavesOf(call.result, true)) see(leaf, call.finishedTick!);

  let byWord: Map<string, Source[]> | undefined;
  const hadAppeared = (text: string, { requestedTick }: ToolCall): boolean => {
    if (text !== '' && firstSeen.get(text)! < requestedTick) return true;
    const index = (byWord ??= indexByWord(firstSeen));
    const words = wordsOf(text);
    const [rarest = []] = words.map((word) => index.get(word) ?? []).sort((a, b) => a.length - b.length);
    const phrase = ` ${words.join(' ')} `;
    return rarest.some((source) => source.tick < requestedTick && source.words.includes(phrase));
  };

  let firstUnheld: ToolCall | null | undefined;
  return (call) => {
    const value = argument.read(call);
    if (value === undefined) return subject.missingKey(argument, call);
    const unheld = findUnknown(value);
    if (unheld) throw lacking(call, unheld);
    const invented = leavesOf(value, false).find((leaf) => !hadAppeared(leaf, call));
    if (invented === undefined) return undefined;

    requireWhole(trace, 'content');
    if (firstUnheld === undefined) firstUnheld = results.find(({ result }) => findUnknown(result)) ?? null;
    if (firstUnheld && firstUnheld.finishedTick! < call.requestedTick) {
      throw lacking(firstUnheld, findUnknown(firstUnheld.result)!);
    }
    const shown = previewField(argument.label, typeof value === 'object' ? invented : value, 60);
    return `${argument.label} ${shown} is in no user message and no earlier result`;
  };

  /** An input that is not text, such as `{ orderId }`, is still what the user said. A list may hold later turns. */
  function inputTexts(input: unknown): string[] {
    const hasUserText = trace.messages.some(({ role }) => role === 'user');
    return hasUserText || Array.isArray(input) ? [] : leavesOf(input, false);
  }
}

function indexByWord(texts: ReadonlyMap<string, number>): Map<string, Source[]> {
  const byWord = new Map<string, Source[]>();
  for (const [text, tick] of texts) {
    const words = wordsOf(text);
    const source = { words: ` ${words.join(' ')} `, tick };
    for (const word of new Set(words)) if (!byWord.get(word)?.push(source)) byWord.set(word, [source]);
  }
  return byWord;
}
