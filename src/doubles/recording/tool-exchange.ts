import type { ToolEntry } from '../../collector/tool-entry.ts';
import { UsageError } from '../../errors/errors.ts';
import type { Run } from '../../runtime/run.ts';
import { tracedNames } from '../../runtime/tools.ts';
import { snapshot } from '../../trace/snapshot.ts';
import { decode, encode } from '../../trace/stored.ts';
import type { TraceError } from '../../trace/trace.ts';
import { nearMiss } from '../../util/near-miss.ts';
import { nextTurn } from '../../util/timers.ts';
import { isPromise, isRecord, isThenable, isUnknown, kindOf } from '../../util/values.ts';
import type { ToolExchange } from './recording.ts';

type Response = ToolExchange['response'];

/** Runs a tool and hands over how it ended. The caller gets the very value or error that the tool gave. */
export function recordTool(proceed: () => unknown, onEnd: (response: Response) => void): unknown {
  const returned = (result: unknown): Response => ({ result: encode(snapshot(result)) });
  const threw = (error: unknown): Response => {
    const copy = snapshot(error);
    if (!isRecord(error) || !/^(Error|DOMException)$/.test(kindOf(error))) return { threw: encode(copy) ?? null };
    const isNamed = Object.hasOwn(error, 'name');
    return { threw: encode(copy), isError: true, ...(!isNamed && { inheritedName: String(error.name) }) };
  };

  let outcome;
  try {
    outcome = proceed();
  } catch (error) {
    onEnd({ sync: true, ...threw(error) });
    throw error;
  }
  if (!isThenable(outcome)) {
    onEnd({ sync: true, ...returned(outcome) });
    return outcome;
  }
  const settled = isPromise(outcome) ? outcome : Promise.resolve(outcome);
  settled.then(
    (result) => onEnd(returned(result)),
    (error) => onEnd(threw(error)),
  );
  return settled;
}

export function replayTool(response: Response): unknown {
  const finish = (): unknown => {
    if (response.threw === undefined) return decode(response.result);
    const thrown = decode(response.threw);
    throw response.isError ? restoreError(thrown as TraceError, response.inheritedName) : thrown;
  };
  return response.sync ? finish() : nextTurn().then(finish);
}

/** An agent passes an error on to its model as text or as JSON, and both must be as they were. */
function restoreError({ name, message, ...fields }: TraceError, inheritedName: string | undefined): Error {
  const Base = [TypeError, RangeError, SyntaxError].find((kind) => kind.name === inheritedName) ?? Error;
  const Kind = Object.defineProperty(class extends Base {}, 'name', { value: name });
  Kind.prototype.name = inheritedName ?? name;
  return Object.assign(new Kind(message), inheritedName === undefined && { name }, fields);
}

const UNWRAPPED = 'tracespec does not control its body. Wrap it with `tools` or `traceTools`.';

function unrecordable(name: string, reason: string): UsageError {
  return new UsageError(`The results of "${name}" cannot be recorded: ${reason}`);
}

/** Stops the run before a framework runs a recorded tool that no double can reach. */
export function guardUnwrapped(run: Run, names: readonly string[]): void {
  const earlier = run.beforeUnwrappedTool;
  run.beforeUnwrappedTool = (name) => {
    earlier?.(name);
    if (!names.includes(name) || tracedNames().has(name) || run.builder.catalog.standingOf(name).watched) return;
    run.refuse(unrecordable(name, UNWRAPPED));
  };
}

/** Refuses a recording whose replay would hide calls, run a tool that it was meant to spare, or lose a result. */
export function assertRecordable(run: Run, names: readonly string[], seen: ReadonlyMap<ToolEntry, unknown>): void {
  const { tools, models, catalog } = run.builder;

  const known = catalog.definitions(tools.entries).map((tool) => tool.name);
  for (const name of names) {
    const meant = known.includes(name) ? undefined : nearMiss(name, known);
    if (meant && !names.includes(meant)) throw unrecordable(name, `there is no such tool. Did you mean "${meant}"?`);
  }
  for (const { parent } of [...tools.entries, ...models.entries]) {
    if (!parent || !seen.has(parent)) continue;
    throw unrecordable(
      parent.name,
      'it makes calls of its own, which a replay would hide. Name the tools inside it instead.',
    );
  }
  for (const entry of tools.entries) {
    if (!names.includes(entry.name)) continue;
    const { executed, executedBy, status } = run.builder.toolCall(entry);
    if (!seen.has(entry) && executedBy === 'client' && (executed ?? status !== 'unfinished')) {
      throw unrecordable(entry.name, UNWRAPPED);
    }
    const lost = seen.has(entry) && lostIn(encode(entry.result));
    if (lost) throw unrecordable(entry.name, `one of them is not plain data (${lost}).`);
  }
}

function lostIn(value: unknown): string | undefined {
  if (isUnknown(value)) return value.reason;
  return typeof value === 'object' && value !== null ? Object.values(value).map(lostIn).find(Boolean) : undefined;
}
