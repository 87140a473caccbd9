import type { CallView } from '../../collector/events.ts';
import { UsageError } from '../../errors/errors.ts';
import { observeOutcome } from '../../runtime/call-outcome.ts';
import type { Run } from '../../runtime/run.ts';
import { snapshot } from '../../trace/snapshot.ts';
import { decode, encode } from '../../trace/stored.ts';
import type { TraceError } from '../../trace/trace.ts';
import { resembles } from '../../util/near-miss.ts';
import { nextTurn } from '../../util/timers.ts';
import { isError, isUnknown } from '../../util/values.ts';
import type { ToolExchange } from './recording.ts';

type Response = ToolExchange['response'];

/** Runs a tool and hands over how it ended. The caller gets the very value or error that the tool gave. */
export function recordTool(proceed: () => unknown, onEnd: (response: Response) => void): unknown {
  return observeOutcome(proceed, (settled) => {
    const ending = 'error' in settled ? thrown(settled.error) : { result: encode(snapshot(settled.result)) };
    onEnd(settled.isSync ? { sync: true, ...ending } : ending);
  });
}

function thrown(error: unknown): Response {
  const copy = encode(snapshot(error));
  if (!isError(error)) return { threw: copy ?? null };
  return { threw: copy, isError: true, ...(!Object.hasOwn(error, 'name') && { inheritedName: String(error.name) }) };
}

export function replayTool(response: Response): unknown {
  const finish = (): unknown => {
    if (response.threw === undefined) return decode(response.result);
    const error = decode(response.threw);
    throw response.isError ? restoreError(error as TraceError, response.inheritedName) : error;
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

/** Refuses a recording whose replay would hide calls, run a tool that it was meant to spare, or lose a result. */
export function assertRecordable(run: Run, names: readonly string[], seen: ReadonlyMap<CallView, unknown>): void {
  const { tools, toolCalls, modelCalls } = run.collector.trace();
  const known = tools.map((tool) => tool.name);
  for (const name of names) {
    const meant = resembles(name, known);
    if (meant && !names.includes(meant)) throw unrecordable(name, `there is no such tool. Did you mean "${meant}"?`);
  }

  const parents = new Set([...toolCalls, ...modelCalls].map(({ parentId }) => parentId));
  for (const call of run.collector.calls.filter(({ name }) => names.includes(name))) {
    const { id, name, executed, executedBy, status, result } = toolCalls[call.index]!;
    if (!seen.has(call)) {
      if (executedBy === 'client' && (executed ?? status !== 'unfinished')) throw unrecordable(name, UNWRAPPED);
      continue;
    }
    if (parents.has(id)) {
      throw unrecordable(
        name,
        'it makes calls of its own, which a replay would hide. Name the tools inside it instead.',
      );
    }
    const lost = lostIn(encode(result));
    if (lost) throw unrecordable(name, `one of them is not plain data (${lost}).`);
  }
}

function lostIn(value: unknown): string | undefined {
  if (isUnknown(value)) return value.reason;
  return typeof value === 'object' && value !== null ? Object.values(value).map(lostIn).find(Boolean) : undefined;
}
