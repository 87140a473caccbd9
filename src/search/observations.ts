import { EnteredWrappers } from '../collector/entered-wrappers.ts';
import { reportsFailure } from '../collector/tool-errors.ts';
import type { ToolCall, Trace } from '../trace/trace.ts';
import { canonical } from '../util/values.ts';

/** What the runs of one search have shown of the agent. A later run can settle what an earlier one left open. */
export class Observations {
  /** The tools whose wrappers the agent has gone through. */
  readonly entered = new EnteredWrappers();
  /** The tools for which it has refused a call with an error. */
  private readonly refused = new Set<string>();
  /** The most replies, and the most calls, after which it has asked the model again. */
  private mostSteps = 0;
  private mostCalls = 0;
  private readonly isModelVaried: boolean;

  constructor(isModelVaried: boolean) {
    this.isModelVaried = isModelVaried;
  }

  /** Grows whenever something new is learned. */
  get version(): number {
    return this.entered.size + this.refused.size + this.mostSteps + this.mostCalls;
  }

  add(trace: Trace): void {
    const steps = trace.modelCalls.length;
    this.mostSteps = Math.max(this.mostSteps, steps - 1);
    this.mostCalls = Math.max(this.mostCalls, trace.toolCalls.length - callsAt(trace, steps).length);
    for (const call of trace.toolCalls) if (!call.executed && isAnsweredWithError(call)) this.refused.add(call.name);
  }

  /**
   * Whether a run ended at the agent's cap on steps or calls. The model must still have been asking for calls, and
   * either have sent the same reply three times in a row, or have got further than the agent ever lets a model get.
   */
  isAtCap(trace: Trace): boolean {
    const [steps, calls] = [trace.modelCalls.length, trace.toolCalls.length];
    if (callsAt(trace, steps).length === 0) return false;
    if (this.isModelVaried && (steps > Math.max(this.mostSteps, 1) || calls > Math.max(this.mostCalls, 1))) return true;
    const replyAt = (step: number): string => canonical(callsAt(trace, step).map(({ name, args }) => [name, args]));
    return replyAt(steps) === replyAt(steps - 1) && replyAt(steps) === replyAt(steps - 2);
  }

  /**
   * Of the calls that missed their wrapper, those that may have run all the same. An agent at its cap never gets to
   * send its last answers, so those calls are taken as refused if it has been seen to refuse that tool.
   */
  mayHaveRun({ turns, missed }: { turns: readonly Trace[]; missed: readonly ToolCall[] }): ToolCall[] {
    let steps = 0;
    const lastSteps = new Map(turns.map((turn) => [(steps += turn.modelCalls.length), turn]));
    const isCutOff = ({ name, step }: ToolCall): boolean =>
      lastSteps.has(step!) && this.refused.has(name) && this.isAtCap(lastSteps.get(step!)!);
    return missed.filter(
      (call) => !this.entered.showsRefusal(call.name, call.result) && !isAnsweredWithError(call) && !isCutOff(call),
    );
  }
}

/** An `isToolError` that was written for one kind of refusal must not put the usual `{ error }` in doubt. */
const isAnsweredWithError = ({ status, result }: ToolCall): boolean => status === 'error' || reportsFailure(result);

const callsAt = ({ toolCalls }: Trace, step: number): ToolCall[] => toolCalls.filter((call) => call.step === step);
