import { assertAdapters, useAdapters } from '../adapters/api/define.ts';
import type { Adapter } from '../adapters/api/index.ts';
import { assertNoSurplus } from '../check/arity.ts';
import type { Violation } from '../check/rules/evaluate.ts';
import { assertRules, type Rule } from '../check/rules/rule.ts';
import type { CollectorOptions } from '../collector/collector.ts';
import { assertCollectorOptions } from '../collector/trace-collector.ts';
import { toTraceError, UsageError } from '../errors/errors.ts';
import { assertFunction, assertOptions } from '../errors/options.ts';
import { assertEndpointOptions, ENDPOINT_OPTIONS, type EndpointOptions } from '../formats/endpoint-options.ts';
import { Endpoints } from '../formats/endpoints.ts';
import { preview } from '../redact/preview.ts';
import type { RunPlugin } from '../runtime/run.ts';
import { currentScope, inScope, type Scope } from '../runtime/scope.ts';
import { followResult, unlessConnection } from '../runtime/streams/follow.ts';
import { assertTools, type ToolSet } from '../runtime/tool-set.ts';
import { declareTools, wrapInPlace } from '../runtime/tools.ts';
import { withRun } from '../runtime/with-run.ts';
import type { Metadata, Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { capture } from './capture.ts';
import { openInnerAgent } from './nested.ts';
import { type Report, RuleMonitor, type Session, sessionSoFar, type WarnOnce } from './rules.ts';
import { SinkDispatcher, toSinks } from './sinks/dispatcher.ts';
import { warn } from './sinks/exit.ts';
import { errorClass } from './sinks/shape.ts';
import { assertSinks, type Sink, type TraceSink } from './sinks/sink.ts';

/** Options of `instrument`. */
export interface InstrumentOptions<Params extends unknown[] = unknown[]>
  extends Omit<CollectorOptions, 'metadata'>, EndpointOptions {
  sinks?: readonly TraceSink[] | undefined;
  /** The frameworks to hook into, such as `langChainAdapter`. Any other, apart from the AI SDK, is seen over HTTP. */
  adapters?: readonly Adapter[] | undefined;
  /** Checked when each run ends. A broken one is reported, never thrown. */
  rules?: readonly Rule[] | undefined;
  /** Denies a call that would break a rule, before its tool runs. */
  enforce?: boolean | undefined;
  /** The object that the agent takes its tools from. They are wrapped in place. */
  tools?: object | undefined;
  /** Told of each call that broke a rule. The violation and the trace hold the run's content. */
  onViolation?: ((violation: Violation, trace: Trace) => unknown) | undefined;
  /** Labels for every run, or a function that gives them from a call's arguments. */
  metadata?: Metadata | ((...params: Params) => Metadata | undefined) | undefined;
  /** Gives the run's input from a call's arguments. Defaults to the first. */
  input?: ((...params: Params) => unknown) | undefined;
}

/** The function that was instrumented. */
export type Instrumented<Agent> = Agent & {
  /** The same function, with these labels on its runs: `agent.with({ sessionId, userId })(question)`. */
  with(metadata: Metadata): Instrumented<Agent>;
  /** The same function, with rules that go on from the traces of a session's earlier runs, oldest first. */
  continuing(earlier: Trace | readonly Trace[]): Instrumented<Agent>;
};

type AnyFunction = (this: unknown, ...params: unknown[]) => unknown;

/** What the runs of one instrumented function share. */
interface Setup {
  options: InstrumentOptions;
  sinks: readonly Sink[];
  rules: RuleMonitor;
  warnOnce: WarnOnce;
}

/** What `with` and `continuing` have added. */
interface RunContext {
  labels?: Metadata;
  session?: Session;
}

/** Traces every call of a live agent to the sinks. Unless rules are enforced, the function behaves as it did. */
export function instrument<Agent extends (...params: never[]) => unknown>(
  agent: Agent,
  options?: InstrumentOptions<Parameters<Agent>>,
): Instrumented<Agent>;
export function instrument(agent: AnyFunction, options: InstrumentOptions = {}): AnyFunction {
  assertFunction(agent, 'The agent');
  assertInstrumentOptions(options);
  const warned = new Set<string>();
  const warnOnce = (message: string, kind = message): void => {
    if (!warned.has(kind)) warn(message);
    warned.add(kind);
  };
  if (options.tools) wrapInPlace(options.tools as ToolSet);
  const sinks = toSinks(options.sinks ?? []);
  const setup = { options, sinks, warnOnce, rules: new RuleMonitor(options, sinks, warnOnce) };

  const inContext = (context: RunContext): AnyFunction => {
    function instrumented(this: unknown, ...params: unknown[]): unknown {
      return traced(setup, params, context, () => agent.apply(this, params));
    }
    const withLabels = (metadata: Metadata): AnyFunction => {
      if (!isRecord(metadata)) throw new UsageError(`with takes { sessionId, userId }, not ${preview(metadata)}.`);
      return inContext({ ...context, labels: { ...context.labels, ...metadata } });
    };
    function continuing(given: unknown): AnyFunction {
      assertNoSurplus(arguments, 1, 'continuing');
      return inContext({ ...context, session: sessionSoFar(context.session, given) });
    }
    return Object.defineProperties(Object.assign(instrumented, agent), {
      name: { value: agent.name },
      length: { value: agent.length },
      with: { value: withLabels },
      continuing: { value: continuing },
    });
  };
  return inContext({});
}

function assertInstrumentOptions(options: InstrumentOptions): void {
  assertOptions(
    options,
    [
      'sinks',
      'adapters',
      'tools',
      'rules',
      'enforce',
      'onViolation',
      'metadata',
      'input',
      'prices',
      'isToolError',
      ...ENDPOINT_OPTIONS,
    ],
    'instrument',
  );
  const { onViolation, input, metadata, rules, sinks } = options;
  assertCollectorOptions({ ...options, metadata: typeof metadata === 'function' ? undefined : metadata });
  assertAdapters(options.adapters);
  assertEndpointOptions(options);
  if (rules !== undefined) assertRules(rules);
  if (options.enforce && !rules?.length) throw new UsageError('enforce is set, but there are no rules to enforce.');
  if (options.tools !== undefined) assertTools(options.tools);
  if (sinks !== undefined) assertSinks(sinks);
  if (onViolation !== undefined) assertFunction(onViolation, 'onViolation');
  if (input !== undefined) assertFunction(input, 'input');
}

function traced(setup: Setup, params: unknown[], { labels, session }: RunContext, agent: () => unknown): unknown {
  const { options, sinks, rules } = setup;
  const tools = options.tools as ToolSet | undefined;
  const given = typeof options.metadata === 'function' ? ask(setup, 'metadata', params) : options.metadata;
  const metadata = (labels ? { ...(given as Metadata), ...labels } : isRecord(given) ? given : {}) as Metadata;
  const input = options.input ? ask(setup, 'input', params) : unlessConnection(params[0]);

  const outer = currentScope();
  if (outer && isInForce(outer)) {
    useAdapters(outer.run, options.adapters ?? []);
    outer.run.endpoints.include(new Endpoints(options));
    const inner = openInnerAgent(outer, { input, metadata, sinks }, (trace, dispatcher) =>
      reportPart(trace, dispatcher),
    );
    if (tools) declareTools(outer.run, tools);
    const sessionId = metadata.sessionId ?? outer.run.collector.metadata.sessionId;
    const reportPart: Report = rules.watch(outer.run, session, sessionId, inner.part);
    try {
      return followResult(inner.resume(agent), inner);
    } catch (error) {
      inner.end({ error });
      throw error;
    }
  }

  const { prices, isToolError } = options;
  let report: Report;
  const prepare: RunPlugin = (run) => {
    if (tools) declareTools(run, tools);
    report = rules.watch(run, session, metadata.sessionId);
  };
  const plugins = [
    prepare,
    capture({ adapters: options.adapters, tools }),
    reportTo(setup, (trace, dispatcher) => report(trace, dispatcher)),
  ];
  const runOptions = { input, metadata, prices, isToolError, endpointOptions: options, plugins };
  return withRun({ role: 'production', ...runOptions }, ({ run, end }) =>
    followResult(agent(), { end, resume: (work) => inScope(run.scope, work) }),
  );
}

function reportTo({ sinks, warnOnce }: Setup, report: Report): RunPlugin {
  return (run) => {
    const dispatcher = new SinkDispatcher(sinks, run).followRun();
    let hasCompleted = false;
    run.on('trace', (trace) => {
      hasCompleted = trace.status === 'completed';
      report(trace, dispatcher);
    });
    // An SDK may hide the cause behind a connection error of its own.
    run.on('stop', ({ name, message }) => name === 'UsageError' && warnOnce(message));
    run.on('lateCall', () => hasCompleted && warnOnce(LATE));
  };
}

const LATE =
  'An instrumented agent made a call after its run had ended, so its trace and its rules lack that call. ' +
  'Await the work, or return its stream.';

/** A queue or a server that began inside a run still has its scope long after. A test's doubles stay in force, though. */
function isInForce({ run }: Scope): boolean {
  if (!run.closed || run.modelDouble !== undefined) return true;
  return run.role !== 'production' && (run.gate.hasDoubles || run.stopped !== undefined);
}

function ask({ options, warnOnce }: Setup, name: 'metadata' | 'input', params: unknown[]): unknown {
  try {
    return (options[name] as AnyFunction)(...params);
  } catch (error) {
    warnOnce(`instrument's \`${name}\` function threw a ${errorClass(toTraceError(error))}, so the run goes without.`);
    return undefined;
  }
}
