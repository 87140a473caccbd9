import { compare } from '../check/compare.ts';
import { type ScriptedCall, scriptedCallOf } from '../doubles/script-steps.ts';
import type { Limits } from '../harness/limits.ts';
import type { Trace } from '../trace/trace.ts';
import type { Attempt, Runner } from './attempt.ts';
import { UNKNOWN_TOOL } from './scripts/plan.ts';
import { fixed } from './source.ts';

/** Errors that the agent may end with. `false` allows none, not even an injected fault. */
export type MayThrow = false | RegExp | ((error: Error, trace: Trace) => boolean);

/** Thrown by the language, not by a `throw` that someone wrote on purpose. */
const isCrash = (error: Error): boolean => /^(Type|Syntax|Reference|Range|URI)Error$/.test(error.name);

/** Whether the last request to the model got no whole reply. */
export function endsInModelError({ modelCalls, attempts }: Trace): boolean {
  const lastReply = modelCalls.at(-1);
  return Boolean(lastReply?.error) || attempts.some(({ tick }) => tick > (lastReply?.tick ?? -1));
}

/** Whether the agent passed on a failure that the search had caused, or gave up in answer to one. */
function isAnswerToFault(error: Error, trace: Trace): boolean {
  const failed = trace.toolCalls.filter((call) => call.fault !== undefined || (call.stubbed && call.error));
  if (failed.some((call) => call.error?.message === error.message)) return true;
  // A broken connection surfaces as a TypeError.
  return endsInModelError(trace) || (failed.length > 0 && !isCrash(error));
}

/** The errors that are not held against the agent. */
export class Excuses {
  private readonly runner: Runner;
  private readonly mayThrow: MayThrow | undefined;
  private readonly isScripted: boolean;
  /** By message, the step at which the agent is known to give up. A crash may be reported in the same words. */
  private readonly surrenders = new Map<string, number>();

  constructor(runner: Runner, mayThrow: MayThrow | undefined, isScripted: boolean) {
    this.runner = runner;
    this.mayThrow = mayThrow;
    this.isScripted = isScripted;
  }

  async cover(error: Error, attempt: Attempt, limits: Limits): Promise<boolean> {
    const { mayThrow } = this;
    if (mayThrow === false) return false;
    if (
      typeof mayThrow === 'function' ? mayThrow(error, attempt.trace) : mayThrow && compare(mayThrow, error.message)
    ) {
      return true;
    }
    return isAnswerToFault(error, attempt.trace) || this.isSurrender(error, attempt, limits);
  }

  /**
   * An agent's cap on steps or calls is a guard, though it throws. No wording marks such an error, but this does: a
   * model that only repeats its last reply, or its last call, gets past the first step, and then meets the same error.
   */
  private async isSurrender(error: Error, { case: given, taken, trace }: Attempt, limits: Limits): Promise<boolean> {
    const steps = trace.modelCalls.length;
    const isFromTool = trace.toolCalls.some((call) => call.error?.message === error.message);
    if (!this.isScripted || isCrash(error) || isFromTool) return false;
    if (this.surrenders.get(error.message) === steps) return true;
    const reply = trace.toolCalls
      .filter(({ step, parentId }) => step === steps && parentId === null)
      .map(scriptedCallOf);
    if (reply.length === 0) return false;

    const stepsToSameError = async (toolCalls: readonly ScriptedCall[]): Promise<number> => {
      const script = fixed([{ toolCalls, repeat: Infinity }]);
      const modelCalls = limits.modelCalls! + trace.toolCalls.length;
      const room = { ...limits, modelCalls, toolCalls: modelCalls * toolCalls.length };
      const control = await this.runner.run({ ...given, script, input: fixed(taken.input.value) }, room);
      const { length } = control.trace.modelCalls;
      // A cap on steps may quote something that changes, such as the last call.
      const isAlike =
        control.error?.message === error.message || (length === steps && toolCalls.length === reply.length);
      return isAlike && control.error?.name === error.name ? length : 0;
    };
    let repeated: readonly ScriptedCall[] = reply;
    let needed = await stepsToSameError(repeated);
    if (needed === 1 && reply.length > 1) needed = await stepsToSameError((repeated = reply.slice(-1)));
    // An agent that breaks when one tool is called twice looks the same, but a cap does not care which tool it is.
    const unknown = repeated.map(() => ({ name: UNKNOWN_TOOL }));
    if (needed < 2 || (needed === 2 && (await stepsToSameError(unknown)) !== 2)) return false;
    this.surrenders.set(error.message, needed);
    return true;
  }
}
