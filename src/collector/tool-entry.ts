import { toTraceError } from '../errors/errors.ts';
import type { Witness } from '../trace/events.ts';
import type { ToolCall, ToolStatus, TraceError } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';

/** Decides whether a result that was returned, not thrown, is a failure. */
export type IsToolError = (result: unknown, call: { name: string; args: unknown }) => boolean;

/** Where in a run something happened. */
export interface Place {
  parent: ToolEntry | undefined;
  agent: string | null;
  /** Model calls that a framework has begun here. One that another witness carries is left to that witness. */
  requests?: { carried: boolean }[] | undefined;
}

const WITNESS_BITS: Record<Witness, number> = { user: 1, wire: 2, wrapper: 4, framework: 8, mcp: 16 };

export const bitOf = (witness: Witness): number => WITNESS_BITS[witness];

/** A tool call while its witnesses are still reporting. */
export class ToolEntry {
  id: string | undefined = undefined;
  args: unknown = undefined;
  requestedArgs: unknown = undefined;
  rawArgs: string | undefined = undefined;
  result: unknown = undefined;
  error: TraceError | null = null;
  status: ToolStatus = 'unfinished';
  executed: boolean | null = null;
  stubbed = false;
  mayHaveFailed = false;
  fault: string | undefined = undefined;
  executedBy: ToolCall['executedBy'] = 'client';
  step: number | null = null;
  turn = 1;
  startedAt: number | null = null;
  durationMs: number | null = null;
  finishedTick: number | null = null;

  /** The witnesses that saw it requested, started and ended, as bits. */
  requestedBy = 0;
  startedBy = 0;
  endedBy = 0;
  /** Set while a framework adapter stands around its body, so that a wrapper inside does not count it again. */
  routed = false;
  /** Model requests under way inside it. A call that starts in there meanwhile is one that a reply is streaming. */
  asking = 0;
  /** Its body stopped to wait for a person, and starts over when the agent resumes. */
  paused = false;
  /** The framework answered it itself, as with a handoff, so none of the user's code could have run. */
  builtIn = false;

  readonly index: number;
  name: string;
  requestedTick: number;
  parent: ToolEntry | undefined;
  agent: string | null;

  constructor(index: number, name: string, tick: number, place: Place) {
    this.index = index;
    this.name = name;
    this.requestedTick = tick;
    this.parent = place.parent;
    this.agent = place.agent;
  }

  get publicId(): string {
    return this.id ?? `call_${this.index + 1}`;
  }

  /** `watched`: its body could not have run unseen. `known`: the agent had such a tool. */
  toCall({ watched, known }: { watched: boolean; known: boolean }): ToolCall {
    const unstarted = this.startedBy === 0 && this.executed === null && this.executedBy === 'client';
    let { status } = this;
    if (unstarted && (this.rawArgs !== undefined || !known)) status = 'invalid';
    else if (unstarted && watched && status === 'ok') status = 'denied';

    const call: { -readonly [Key in keyof ToolCall]: ToolCall[Key] } = {
      id: this.publicId,
      name: this.name,
      args: this.args,
      result: this.result,
      error: this.error,
      status,
      executed: unstarted && (watched || !known) ? false : this.executed,
      executedBy: this.executedBy,
      step: this.step,
      turn: this.turn,
      parentId: this.parent?.publicId ?? null,
      agent: this.agent,
      startedAt: this.startedAt,
      durationMs: this.durationMs,
      requestedTick: this.requestedTick,
      finishedTick: this.finishedTick,
    };
    if (this.requestedArgs !== undefined) call.requestedArgs = this.requestedArgs;
    if (this.rawArgs !== undefined) call.rawArgs = this.rawArgs;
    if (this.stubbed) call.stubbed = true;
    if (this.mayHaveFailed && status === 'ok') call.mayHaveFailed = true;
    if (this.fault !== undefined) call.fault = this.fault;
    return Object.freeze(call);
  }
}

export function looksLikeError(result: unknown): boolean {
  return isRecord(result) && (result.isError === true || result.success === false || Boolean(result.error));
}

/** The error that a failed result stands for. */
export function errorInResult(result: unknown): TraceError {
  if (!isRecord(result)) return toTraceError(result);
  const [block] = Array.isArray(result.content) ? (result.content as unknown[]) : [];
  const cause = result.error === true ? undefined : result.error;
  return toTraceError(cause || result.message || (isRecord(block) && block.text) || result);
}
