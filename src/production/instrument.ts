import type { Violation } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import type { CollectorOptions } from '../collector/builder.ts';
import { toTraceError, UsageError } from '../errors/errors.ts';
import { assertFunction, assertOptions } from '../errors/options.ts';
import { begin, close, enter, settle } from '../harness/execute.ts';
import { assertHarnessOptions } from '../harness/options.ts';
import { preview } from '../redact/preview.ts';
import { currentScope, inScope, Run, type Scope } from '../runtime/run.ts';
import { unlessConnection, type Watch, watchResult } from '../runtime/streams/result.ts';
import type { Metadata, Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { openPart } from './nested.ts';
import { RuleWatch } from './rules.ts';
import { Feed, receiversOf } from './sinks/feed.ts';
import { warn } from './sinks/losses.ts';
import type { Receiver, Sink } from './sinks/sink.ts';

/** Options of `instrument`. */
export interface InstrumentOptions<Params extends unknown[] = unknown[]> extends Omit<CollectorOptions, 'metadata'> {
  sinks?: readonly Sink[] | undefined;
  /** Checked when each run ends. A broken one is reported, never thrown. */
  rules?: readonly Rule[] | undefined;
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
};

type AnyFunction = (this: unknown, ...params: unknown[]) => unknown;

/** What the runs of one instrumented function share. */
interface Setup {
  options: InstrumentOptions;
  receivers: readonly Receiver[];
  rules: RuleWatch;
  /** Warns of a kind of trouble the first time only. */
  warnOnce: (message: string) => void;
}

/** Traces every call of a live agent to the sinks. The function behaves as it did, and no limit applies. */
export function instrument<Agent extends (...params: never[]) => unknown>(
  agent: Agent,
  options?: InstrumentOptions<Parameters<Agent>>,
): Instrumented<Agent>;
export function instrument(agent: AnyFunction, options: InstrumentOptions = {}): AnyFunction {
  assertFunction(agent, 'The agent');
  assertInstrumentOptions(options);
  const warned = new Set<string>();
  const warnOnce = (message: string): void => {
    if (!warned.has(message)) warn(message);
    warned.add(message);
  };
  const receivers = receiversOf(options.sinks ?? []);
  const setup = { options, receivers, warnOnce, rules: new RuleWatch(options, receivers, warnOnce) };

  const labelled = (labels: Metadata | undefined): AnyFunction => {
    function instrumented(this: unknown, ...params: unknown[]): unknown {
      const watch = open(setup, params, labels);
      let result;
      try {
        result = watch.enter(() => agent.apply(this, params));
      } catch (error) {
        watch.end({ error });
        throw error;
      }
      return watchResult(result, watch);
    }
    const withLabels = (metadata: Metadata): AnyFunction => {
      if (!isRecord(metadata)) throw new UsageError(`with takes { sessionId, userId }, not ${preview(metadata)}.`);
      return labelled({ ...labels, ...metadata });
    };
    return Object.defineProperties(Object.assign(instrumented, agent), {
      name: { value: agent.name },
      length: { value: agent.length },
      with: { value: withLabels },
    });
  };
  return labelled(undefined);
}

function assertInstrumentOptions(options: InstrumentOptions): void {
  assertOptions(options, ['sinks', 'rules', 'onViolation', 'metadata', 'input', 'prices', 'isToolError'], 'instrument');
  const { onViolation, input, metadata, ...common } = options;
  assertHarnessOptions(typeof metadata === 'function' ? common : { ...common, metadata }, 'instrument');
  if (onViolation !== undefined) assertFunction(onViolation, 'onViolation');
  if (input !== undefined) assertFunction(input, 'input');
}

function open(setup: Setup, params: unknown[], labels: Metadata | undefined): Watch {
  const { options, receivers, rules } = setup;
  const given = typeof options.metadata === 'function' ? ask(setup, 'metadata', params) : options.metadata;
  const metadata = (labels ? { ...(given as Metadata), ...labels } : isRecord(given) ? given : {}) as Metadata;
  const input = options.input ? ask(setup, 'input', params) : unlessConnection(params[0]);

  const outer = currentScope();
  if (outer && isInForce(outer)) {
    return openPart(outer, { input, metadata, receivers }, (trace, feed) => rules.report(trace, feed));
  }

  const run = new Run({ prices: options.prices, isToolError: options.isToolError, metadata });
  const feed = new Feed(receivers, run).follow();
  begin(run, input);
  return {
    enter: (work) => enter(run, work),
    resume: (work) => inScope(run.scope, work),
    end(ending) {
      // As the last step it runs before the caller goes on, unless capture has something to wait for.
      run.beforeClose.push(() => {
        close(run, ending, setup.warnOnce.bind(undefined, LATE));
        if (receivers.length > 0 || options.rules) rules.report(run.builder.trace(), feed);
      });
      void settle(run);
    },
  };
}

const LATE =
  'An instrumented agent made a call after its run had ended, so its trace and its rules lack that call. ' +
  'Await the work, or return its stream.';

/** A queue or a server that began inside a run still has its scope long after. A test's doubles stay in force, though. */
function isInForce({ run }: Scope): boolean {
  return !run.closed || run.modelDouble !== undefined || run.toolDoubles.length > 0 || run.stopped !== undefined;
}

function ask({ options, warnOnce }: Setup, name: 'metadata' | 'input', params: unknown[]): unknown {
  try {
    return (options[name] as AnyFunction)(...params);
  } catch (error) {
    warnOnce(`instrument's \`${name}\` function threw a ${toTraceError(error).name}, so the run goes without.`);
    return undefined;
  }
}
