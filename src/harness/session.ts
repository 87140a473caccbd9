import { openRecording } from '../doubles/recording/index.ts';
import { scriptDouble } from '../doubles/script.ts';
import { toolDoubles } from '../doubles/tool-doubles.ts';
import { UsageError } from '../errors/errors.ts';
import { sinkHook } from '../production/sinks/feed.ts';
import { currentScope, Run, type RunHook } from '../runtime/run.ts';
import { CALLS_AND_USAGE } from '../trace/trace.ts';
import { type AgentContext, type AgentFunction, RunContext } from './context.ts';
import { begin, close, type Ending, execute } from './execute.ts';
import { everyRun } from './hooks.ts';
import { enforceLimits } from './limits.ts';
import { RUN_HOOK, type Settings } from './options.ts';
import type { Outcome } from './outcome.ts';
import { takesContext } from './takes-context.ts';
import { type Toolkit, toolkitOf } from './toolkit.ts';

type Recorded = ReturnType<typeof openRecording>;

/** One run, or the turns of one conversation: they share a script, stubs, faults and a recording. */
export class Session {
  private readonly agent: AgentFunction;
  private readonly takesContext: boolean;
  private readonly settings: Settings;
  private readonly toolkit: Toolkit;
  private readonly attachScript: ((run: Run) => void) | undefined;
  private readonly attachToolDoubles: ((run: Run) => void) | undefined;
  private recording: Recorded | undefined;

  constructor(agent: AgentFunction, settings: Settings) {
    this.agent = agent;
    this.settings = settings;
    this.toolkit = toolkitOf(settings.tools);
    this.takesContext = takesContext(agent, this.toolkit);
    this.attachScript = settings.script && scriptDouble(settings.script);
    this.attachToolDoubles = toolDoubles(settings, {
      definitions: this.toolkit.definitions,
      wrapped: this.takesContext ? this.toolkit.runnable : this.toolkit.traced,
    });
  }

  /** Runs the agent once. `judge` has the last word on the outcome; only misuse rejects. */
  async run(input: unknown, history: AgentContext['history'], judge: (outcome: Outcome) => Outcome): Promise<Outcome> {
    const { agent, settings } = this;
    leaveOuterRun();
    const run = this.prepare(input);
    const hooks: (RunHook | undefined)[] = [
      ...everyRun(),
      settings.sinks && sinkHook(settings.sinks),
      settings[RUN_HOOK],
    ];
    const listeners = hooks.map((hook) => hook?.(run));

    const cancelLimits = enforceLimits(run, settings.limits);
    begin(run, input);
    const ending = await execute(run, () =>
      this.takesContext
        ? agent(input, new RunContext(run, this.toolkit, history))
        : (agent as (input: unknown) => unknown)(input),
    );
    cancelLimits();

    const closed = conclude(run, ending, this.recording);
    let outcome = closed;
    try {
      outcome = judge(closed);
    } finally {
      for (const listener of listeners) if (listener) await listener(outcome.trace);
    }
    return outcome;
  }

  private prepare(input: unknown): Run {
    const { settings, toolkit } = this;
    const { trial = 1, metadata, stubs, faults } = settings;
    const run = new Run(settings.trial === undefined ? settings : { ...settings, metadata: { trial, ...metadata } });
    if (settings.trial !== undefined) run.role = 'trial';
    run.builder.catalog.declare(toolkit.definitions);
    if (toolkit.traced.size > 0) run.builder.catalog.watch(toolkit.traced);

    // A script stands in for the model, so a recording has nothing to add.
    if (this.attachScript) this.attachScript(run);
    else if (settings.recording)
      (this.recording ??= openRecording(settings.recording, { input, trial, setup: [stubs, faults] })).attach(run);
    this.attachToolDoubles?.(run);
    return run;
  }
}

/** A harness inside another's run has a trace of its own, so that run neither sees its calls nor stands in for its tools. */
function leaveOuterRun(): void {
  const outer = currentScope()?.run;
  if (!outer || outer.closed) return;
  const advice = 'Call the inner agent itself, not its harness.';
  if (outer.toolDoubles.length > 0) {
    outer.refuse(
      new UsageError(`A harness ran inside a run whose stubs, faults or recorded tools cannot reach it. ${advice}`),
    );
  }
  const reason = `another harness ran inside this run, and kept its calls to itself. ${advice}`;
  for (const missing of CALLS_AND_USAGE) outer.emit({ type: 'gap', missing, reason });
}

/** Saves what a run has recorded, and takes its trace. */
export function conclude(run: Run, ending: Ending, recording: Recorded | undefined): Outcome {
  try {
    recording?.finish(run, 'error' in ending || run.stopped !== undefined);
  } catch (error) {
    run.stop(error as Error);
  }
  const failure = close(run, ending, warnOfLateCall.bind(undefined, run));
  const trace = run.builder.trace();
  return failure ? { trace, error: failure.error } : { trace };
}

function warnOfLateCall(run: Run, what: string): void {
  run.onLate = undefined;
  const advice =
    'Await the work in the agent; if a shared queue carried it over from another run, wrap the job in `bind`.';
  process.emitWarning(`A ${what} came after its run had ended, so no trace has it. ${advice}`, 'TracespecWarning');
}
