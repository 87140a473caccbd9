import { statSync } from 'node:fs';
import { preview } from '../../redact/preview.ts';
import { count } from '../../util/format.ts';
import { listFolder, peekRecording, shown } from './folder.ts';
import { maskAdvice } from './mask-advice.ts';
import { isToolRequest, type RecordedRequest } from './recording.ts';
import type { Position, Replayer } from './replayer.ts';
import type { Slot } from './slot.ts';
import { type Difference, differences, SHOWN } from './variables/compare.ts';
import type { Credentials } from './variables/credentials.ts';

const MAX_COUNTED = 100;
const MAX_FILES = 100;
const MAX_BYTES = 5_000_000;
const WIDTH = 100;
const CONTEXT = 30;

/** Why no recording answers a request, with its differences from the closest one that was recorded. */
export function explainMiss(actual: RecordedRequest, replayer: Replayer, slot: Slot, credentials: Credentials): string {
  // The first pass learns the credentials that the second removes wherever they are.
  credentials.redact(actual);
  const request = credentials.redact(actual);
  const what = isToolRequest(request)
    ? `the call ${request.tool}(${preview(request.args)})`
    : // A local server's address is stored without its port, in a form that the user never wrote.
      `${request.method} ${request.url.replace(/^https?:\/\/localhost\//, '/')}`;

  const { current } = replayer;
  const times = current?.recording.exchanges.filter(
    (exchange) => differences(exchange.request, actual, current.bindings, 1).length === 0,
  ).length;
  if (times) {
    const recorded = `${shown(current.file.path)} has it ${count(times, 'time')}`;
    return `The recording is used up: the agent repeated ${what}, and ${recorded}.`;
  }

  const own = [...replayer.positions()];
  const headline =
    own.length > 0
      ? `No recording matches ${what}.`
      : `${shown(slot.folder)} has no recording of ${subjectOf(slot, credentials)}, to answer ${what}.`;
  const closest = closestTo(actual, own.length > 0 ? own : others(slot, replayer));
  if (!closest) {
    const recorded = current && `${count(current.recording.exchanges.length, 'request')}`;
    return current ? `${headline} ${shown(current.file.path)} is used up after ${recorded}.` : headline;
  }

  const { position, number, found } = closest;
  const source = `request ${number} of ${shown(position.file.path)}`;
  if (found.length === 0) return `${headline}\nIt is the same as ${source}, which is for another run.`;
  const more = found.length > SHOWN ? ['  and more'] : [];
  const lines = found.slice(0, SHOWN).flatMap(({ path, ...sides }) => {
    const name = String(path.findLast((key) => typeof key === 'string'));
    const [recorded, now] = credentials.redact([sides.recorded, sides.actual], name);
    return describe({ path: credentials.redact(path), recorded, actual: now });
  });
  return [headline, `The closest is ${source}:`, ...lines, ...more].join('\n');
}

function subjectOf({ name, input, trial }: Slot, credentials: Credentials): string {
  return `${name === undefined ? 'the input ' : ''}${preview(credentials.redact(name ?? input))}${trial > 1 ? `, trial ${trial}` : ''}`;
}

/** When the input itself has changed, the same test's recordings are the likeliest to show how. */
function others(slot: Slot, replayer: Replayer): Position[] {
  const files = [...listFolder(slot.folder).values()].flat();
  const own = files.filter((file) => file.owner === slot.owner);
  let bytes = 0;
  return (own.length > 0 ? own : files).slice(0, MAX_FILES).flatMap((file) => {
    const recording = bytes < MAX_BYTES ? peekRecording(file.path) : undefined;
    if (recording) bytes += statSync(file.path, { throwIfNoEntry: false })?.size ?? 0;
    return recording ? replayer.start({ file, recording }) : [];
  });
}

function closestTo(
  request: RecordedRequest,
  positions: readonly Position[],
): { position: Position; number: number; found: Difference[] } | undefined {
  let closest;
  let least = Infinity;
  for (const position of positions) {
    for (const [index, exchange] of position.recording.exchanges.entries()) {
      if (!position.unused.has(exchange) || isToolRequest(exchange.request) !== isToolRequest(request)) continue;
      const found = differences(exchange.request, request, position.bindings, MAX_COUNTED);
      const distance = found.reduce((sum, difference) => sum + weightOf(difference), 0);
      if (distance < least) [closest, least] = [{ position, number: index + 1, found }, distance];
    }
  }
  return closest;
}

/** Text that begins alike is nearer than text that does not, and a missing part is further than either. */
function weightOf({ recorded, actual }: Difference): number {
  if (typeof recorded !== 'string' || typeof actual !== 'string') return 2;
  return 1.5 - sharedStart(recorded, actual) / Math.max(recorded.length, actual.length);
}

function sharedStart(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

function describe({ path, recorded, actual }: Difference): string[] {
  const steps = (path[0] === 'json' && path.length > 1 ? path.slice(1) : path).map((key) =>
    typeof key === 'string' && /^[\w$-]+$/.test(key) ? `.${key}` : `[${preview(key)}]`,
  );
  const areTexts = typeof recorded === 'string' && typeof actual === 'string';
  const start = areTexts ? sharedStart(recorded, actual) - CONTEXT : 0;
  const show = (value: unknown): string => {
    if (value === undefined) return 'nothing';
    return preview(start > CONTEXT ? `…${(value as string).slice(start)}` : value, WIDTH);
  };
  return [
    `  ${steps.join('').replace(/^\./, '')}`,
    `    recorded  ${show(recorded)}`,
    `    now       ${show(actual)}`,
    ...(areTexts ? maskAdvice([recorded, actual], start + CONTEXT, String(path.at(-1))) : []),
  ];
}
