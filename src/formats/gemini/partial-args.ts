import { setOwn } from '../../util/values.ts';
import { cutArgs } from '../content.ts';
import { assertText, type Fields, fieldsOf, listOf, wrongShape } from '../fields.ts';

type Container = Record<string, unknown>;

/** One step of a JSON path: `.key`, `[0]`, `['key']` or `["key"]`. */
const STEP = /\.([^.[]+)|\[(\d+)\]|\['([^']*)'\]|\["([^"]*)"\]/g;

/** Vertex AI can stream a call as a name followed by values at JSON paths. This makes each such call one part. */
export function joinStreamedCalls(parts: readonly Fields[]): Fields[] {
  const joined: Fields[] = [];
  let open: { args: unknown } | undefined;
  for (const part of parts) {
    const piece = fieldsOf(part.functionCall);
    if (!part.functionCall || !(piece.willContinue || piece.partialArgs || (open && !piece.name))) {
      joined.push(part);
      continue;
    }
    if (piece.name || !open) {
      open = { ...piece, args: { ...fieldsOf(piece.args) } };
      joined.push({ functionCall: open });
    }
    for (const partial of listOf(piece.partialArgs)) assign(open.args as Container, fieldsOf(partial));
    if (!piece.willContinue && !listOf(piece.partialArgs).some((each) => fieldsOf(each).willContinue)) open = undefined;
  }
  if (open) open.args = cutArgs();
  return joined;
}

function assign(args: Container, partial: Fields): void {
  const path = assertText(partial.jsonPath, '`jsonPath`');
  const steps = [...path.matchAll(STEP)].map(([, key, index, single, double]) => ({
    key: (key ?? index ?? single ?? double)!,
    isIndex: index !== undefined,
  }));
  let container = args;
  for (const [at, { key, isIndex }] of steps.entries()) {
    if (Array.isArray(container) && !(isIndex && Number(key) <= container.length)) {
      throw wrongShape('`jsonPath`', 'the next place in its list', path);
    }
    const old = Object.hasOwn(container, key) ? container[key] : undefined;
    const next = steps[at + 1];
    if (!next) return setOwn(container, key, valueOf(partial, old));
    if (typeof old !== 'object' || old === null) setOwn(container, key, next.isIndex ? [] : {});
    container = container[key] as Container;
  }
}

function valueOf({ stringValue, numberValue, boolValue, nullValue }: Fields, old: unknown): unknown {
  if (typeof stringValue === 'string') return typeof old === 'string' ? old + stringValue : stringValue;
  return numberValue ?? boolValue ?? (nullValue === undefined ? old : null);
}
