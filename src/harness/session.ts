import { rulesInForce } from '../check/rules/enforcer.ts';
import type { Rule } from '../check/rules/rule.ts';
import { isBrokenIsToolError } from '../collector/tool-errors.ts';
import { openRecording } from '../doubles/recording/index.ts';
import { type ScriptDouble, scriptDouble } from '../doubles/script.ts';
import { toolDoubles, type ToolDoubles } from '../doubles/tool-doubles.ts';
import { UsageError } from '../errors/errors.ts';
import { capture } from '../production/capture.ts';
import { sinkHook } from '../production/sinks/dispatcher.ts';
import { enforceRules } from '../runtime/enforce.ts';
import type { Run, RunPlugin } from '../runtime/run.ts';
import { currentScope } from '../runtime/scope.ts';
import { INNER_HARNESS } from '../runtime/spend-meter.ts';
import { declareTools } from '../runtime/tools.ts';
import type { Outcome } from '../runtime/with-run.ts';
import type { RequestedCall } from '../trace/events.ts';
import type { Trace } from '../trace/trace.ts';
import { type AgentContext, type AgentFunction, contextFor, takesContext } from './context.ts';
import { enforceLimits } from './limits.ts';
import { CALLER, type Settings } from './options.ts';
import { runToEnd } from './run-to-end.ts';
import { unusedWorkspace, Workspace } from './workspace.ts';

/** One run, or the turns of one conversation: they share a script, stubs, faults and a recording. */
export class Session {
  private readonly rules: readonly Rule[];
  private readonly agent: AgentFunction;
  private readonly settings: Settings;
  private readonly script: ScriptDouble | undefined;
  private readonly toolDoubles: ToolDoubles | undefined;
  /** The calls that wait for approval, by id. The answer comes in a later turn. */
  private readonly pending = new Map<string, RequestedCall>();
  private readonly workspace: Workspace | undefined;
  private recording: RunPlugin | undefined;
  private lastTurn: Run | undefined;

  constructor(agent: AgentFunction, settings: Settings) {
    this.agent = agent;
    this.settings = settings;
    this.rules = rulesInForce(settings);
    this.script = settings.script && scriptDouble(settings.script);
    this.toolDoubles = toolDoubles(settings, takesContext(agent));
    if (settings.workspace !== undefined && !takesContext(agent)) throw unusedWorkspace();
    this.workspace = settings.workspace === undefined ? undefined : new Workspace(settings.workspace);
  }

  /** A search applies the rules afterwards, when it is known which calls the agent let through. */
  get rulesToApply(): readonly Rule[] {
    return this.settings[CALLER]?.role === 'search' ? [] : this.rules;
  }

  /** Runs the agent once. `judge` has the last word on the outcome; only misuse rejects. */
  async run(
    input: unknown,
    history: AgentContext['history'],
    judge: (outcome: Outcome) => Outcome,
    earlier?: Trace,
  ): Promise<Outcome> {
    const { agent, settings, workspace } = this;
    const review = (outcome: Outcome): Outcome => judge(workspace?.withChanges(outcome) ?? outcome);
    const { tools = {}, prices, isToolError, trial, sinks, [CALLER]: caller } = settings;
    leaveOuterRun();
    const plugins = [
      (run: Run) => this.prepare(run),
      workspace?.attach,
      isToolError && stopIfIsToolErrorBreaks,
      this.modelDouble(input),
      this.toolDoubles?.attach,
      (run: Run) => enforceRules(run, { rules: this.rules, earlier, onMistake: (error) => run.stop(error) }),
      capture(settings),
      sinks && sinkHook(sinks),
      caller?.plugin,
      enforceLimits(settings.limits),
    ];
    const role = caller?.role ?? (trial === undefined ? 'agent' : 'trial');
    const metadata = trial === undefined ? settings.metadata : { trial, ...settings.metadata };
    return runToEnd({ role, input, prices, isToolError, metadata, endpointOptions: settings, plugins, review }, (run) =>
      takesContext(agent)
        ? agent(input, contextFor(run, tools, history, workspace))
        : (agent as (input: unknown) => unknown)(input),
    );
  }

  /** Says what the test set up that no run has used. A search draws more than a run can use, on purpose. */
  unusedSetup({ toolCalls, modelCalls, attempts }: Trace): string | undefined {
    const { script = [], [CALLER]: caller } = this.settings;
    if (caller?.role === 'search') return undefined;
    // Code that picks its own tools needs no model. A script of mere words only keeps such a run off the network.
    const hasNoModel = toolCalls.length > 0 && modelCalls.length + attempts.length === 0;
    const isIdle = hasNoModel && script.every((step) => 'text' in step && !step.toolCalls?.length);
    return (isIdle ? undefined : this.script?.unused()) ?? this.toolDoubles?.unused();
  }

  private prepare(run: Run): void {
    const { tools = {} } = this.settings;
    if (this.lastTurn) {
      this.lastTurn.nextTurn = run;
      run.endpoints.include(this.lastTurn.endpoints);
    }
    run.emit({ type: 'calls-pending', calls: [...this.pending.values()] });
    run.on('trace', ({ toolCalls }) => {
      for (const { id, name, args, executedBy, approval, status } of toolCalls) {
        if (approval === 'pending' && status === 'unfinished')
          this.pending.set(id, { id, name, args, executedBy, approval });
        else this.pending.delete(id);
      }
    });
    this.lastTurn = run;
    declareTools(run, tools);
  }

  /** A script stands in for the model, so a recording has nothing to add. */
  private modelDouble(input: unknown): RunPlugin | undefined {
    const { recording, trial = 1, stubs, faults } = this.settings;
    if (this.script || !recording) return this.script?.attach;
    return (this.recording ??= openRecording(recording, {
      input,
      trial,
      keys: this.settings[CALLER]?.recordingKeys,
      setup: [stubs, faults],
    }));
  }
}

/** A harness inside another's run has a trace of its own, so that run neither sees its calls nor stands in for its tools. */
function leaveOuterRun(): void {
  const outer = currentScope()?.run;
  if (!outer || outer.closed) return;
  if (outer.gate.hasDoubles) {
    const advice = 'Call the inner agent itself, not its harness.';
    outer.refuse(
      new UsageError(`A harness ran inside a run whose stubs, faults or recorded tools cannot reach it. ${advice}`),
    );
  }
  outer.emitUnseen(INNER_HARNESS);
}

/** Such a call counts as an error, which could pass for a refusal, or pass a ban on calls that succeed. */
function stopIfIsToolErrorBreaks(run: Run): void {
  run.on('toolEnd', (call) => {
    if (run.closed) return;
    const { error } = run.collector.toolCall(call);
    if (!error || !isBrokenIsToolError(error)) return;
    run.stop(
      new UsageError(`For a call of ${call.name}, ${error.message}\nIt must return true or false for every result.`),
    );
  });
}
