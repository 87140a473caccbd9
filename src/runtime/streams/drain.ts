// An agent that returns a stream has not done its work until the stream is read, so a harness reads it.
import type { Fields } from '../../formats/fields.ts';
import { nextTurn } from '../../util/timers.ts';
import { isLiteral, isRecord, kindOf } from '../../util/values.ts';
import type { AgentEnding } from '../with-run.ts';
import { objectFieldsOf, streamFieldsOf, streamKindOf, withFields } from './find.ts';
import { followResult } from './follow.ts';

export interface Drain {
  /** Asked after each chunk. */
  isStopped(): boolean;
  /** Told of work that the agent left open, whose calls the trace may lack. */
  gap(reason: string): void;
}

/** Reads the streams of a result to their end, and gives a value that can still be read. Rejects if one of them fails. */
export async function drainResult(result: unknown, drain: Drain): Promise<unknown> {
  if (!isRecord(result)) return result;
  const kind = streamKindOf(result);
  if (!kind) return drainFields(result, drain);

  // Some results tell of an error without throwing it, which following finds. A standard web stream always throws.
  let ending: AgentEnding | undefined;
  if (!kind.needsCopy) followResult(result, { resume: (work) => work(), end: (how) => (ending = how) });
  const readable = await kind.drain(result, async (stream) => {
    const chunks = [];
    for await (const chunk of stream) {
      chunks.push(chunk);
      if (drain.isStopped()) break;
    }
    return chunks;
  });
  if (ending && 'error' in ending) throw ending.error;
  return readable ?? result;
}

async function drainFields(result: Fields, drain: Drain): Promise<Fields> {
  // Together, since one may wait for room in another.
  const streams = await Promise.all(
    streamFieldsOf(result).map(async ([key, stream]) => [key, (await drainResult(stream, drain)) as object] as const),
  );
  // An instance's own promises, such as `closed`, are no work of the agent's.
  if (isLiteral(result)) await reportOpenPromises(result, drain);
  return withFields(result, streams);
}

/** `{ id, answer: work() }` is returned before its work is done. It is not awaited, since it may never settle. */
async function reportOpenPromises(result: Fields, drain: Drain): Promise<void> {
  const open = new Map(objectFieldsOf(result).filter(([, field]) => kindOf(field) === 'Promise'));
  for (const [key, promise] of open)
    Promise.resolve(promise)
      .then(() => open.delete(key))
      .catch(() => {});
  if (open.size > 0) await nextTurn();
  for (const key of open.keys()) {
    drain.gap(`the agent returned before the promise in its "${key}" had resolved. Await it.`);
  }
}
