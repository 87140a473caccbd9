import type { Violation } from '../../check/rules/evaluate.ts';
import { redactData, redactText } from '../../redact/redactor.ts';
import { decode, fromStored } from '../../trace/stored.ts';
import type { Metadata, ToolCall, Trace } from '../../trace/trace.ts';
import { oncePerObject } from '../../util/memoized.ts';
import { mapValues } from '../../util/values.ts';
import { ContentPolicy } from './content-policy.ts';
import type { Listener, RunInfo, TraceSink } from './sink.ts';
import { storedCall, storedMetadata, storedTrace } from './stored-trace.ts';

const allContent = (): ContentPolicy => new ContentPolicy({ content: 'full' }, 'A sink');

/** A trace with all its content but credentials. A value that held one is an `Unknown`, so no check on it can pass. */
export function redactedTrace(trace: Trace, policy = allContent()): Trace {
  return fromStored({ ...storedTrace(trace, policy), rules: redactData(trace.rules) });
}

/** Listeners that pass each event on to the sink's own, without credentials. */
export function redacting(sink: TraceSink): Required<Pick<TraceSink, Listener>> {
  const policy = allContent();
  const traceOf = oncePerObject((trace: Trace) => redactedTrace(trace, policy));
  const runOf = oncePerObject((run: RunInfo): RunInfo => ({
    metadata: mapValues(storedMetadata(run.metadata, policy), decode) as Metadata,
    modelOf: (call) => run.modelOf(call),
    hasTool: (name) => run.hasTool(name),
  }));
  const callOf = (call: ToolCall, run: RunInfo): ToolCall => {
    policy.learn([call]);
    return decode(storedCall(call, policy, run)) as ToolCall;
  };
  const violationOf = ({ rule, reason, index, traceId }: Violation, trace: Trace): Violation => {
    const call = traceOf(trace).toolCalls[index]!;
    return { rule: redactText(rule), reason: redactText(reason), call, index, traceId };
  };
  return {
    onTrace: (trace, run) => sink.onTrace!(traceOf(trace), runOf(run)),
    onRunStart: (run) => sink.onRunStart!(runOf(run)),
    onToolCall: (call, run) => sink.onToolCall!(callOf(call, run), runOf(run)),
    onViolation: (violation, trace) => sink.onViolation!(violationOf(violation, trace), traceOf(trace)),
    onDenial: (denial, trace) => sink.onDenial!(violationOf(denial, trace), traceOf(trace)),
    onUndecided: (rule, trace) => sink.onUndecided!(redactText(rule), traceOf(trace)),
    onNames: (kind, names) => sink.onNames!(kind, names.map(redactText)),
  };
}
