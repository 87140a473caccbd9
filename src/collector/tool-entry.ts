import type { Witness } from '../trace/events.ts';
import type { Approval, ToolCall, ToolStatus, TraceError } from '../trace/trace.ts';
import { canonical, readJson } from '../util/values.ts';
import type { EnteredWrappers } from './entered-wrappers.ts';
import type { CallState, CallView, Place } from './events.ts';
import type { ToolFacts } from './tool-catalog.ts';

/** A tool call while its witnesses are still reporting. Outside the collector it is a `CallView`. */
export class ToolEntry implements CallView {
  state: CallState = 'requested';
  id: string | undefined;
  args: unknown;
  requestedArgs: unknown;
  rawArgs: string | undefined;
  namespace: string | undefined;
  result: unknown;
  error: TraceError | null = null;
  status: ToolStatus = 'unfinished';
  executed: boolean | null = null;
  approval: Approval | undefined;
  stubbed = false;
  mayHaveFailed = false;
  isBuiltIn = false;
  fault: string | undefined;
  denials: ToolCall['denials'];
  executedBy: ToolCall['executedBy'] = 'client';
  step: number | null = null;
  turn = 1;
  startedAt: number | null = null;
  durationMs: number | null = null;
  finishedTick: number | null = null;

  /** The witnesses that have reported each moment, so that none is counted twice. */
  readonly requestedBy: Witness[] = [];
  startedBy: Witness[] = [];
  readonly endedBy: Witness[] = [];
  /** How many model requests are under way inside it. */
  openModelRequests = 0;

  readonly index: number;
  name: string;
  requestedTick: number;
  parent: ToolEntry | undefined;
  agent: string | null;

  constructor(index: number, name: string, tick: number, place: Place) {
    this.index = index;
    this.name = name;
    this.requestedTick = tick;
    this.parent = parentAt(place);
    this.agent = place.agent;
  }

  get publicId(): string {
    return this.id ?? `call_${this.index + 1}`;
  }

  get wasRequested(): boolean {
    return this.requestedBy.length > 0;
  }

  get reachedWrapper(): boolean {
    return this.startedBy.includes('wrapper');
  }

  /** `args` are those that are put up for approval, or that were approved. */
  noteApproval(approval: Approval, args?: unknown): void {
    const isChanged = args !== undefined && asJson(args) !== asJson(this.args);
    this.approval = approval === 'approved' && this.approval === 'pending' && isChanged ? 'edited' : approval;
    if (approval === 'pending' && this.state === 'started') this.state = 'paused';
    if (approval === 'pending' || approval === 'rejected') this.executed ??= false;
    // From here on it may run, and unless something has started it, it may do so unseen.
    else if (this.state === 'requested') this.executed = null;
    if (!isChanged || approval === 'rejected') return;
    this.requestedArgs ??= this.args;
    this.args = args;
  }

  toCall(tool: ToolFacts, entered: EnteredWrappers): ToolCall {
    const { status, executed } = this.outcome(tool, entered);
    const call: { -readonly [Key in keyof ToolCall]: ToolCall[Key] } = {
      id: this.publicId,
      name: this.name,
      args: this.args,
      result: this.result,
      error: this.error,
      status,
      executed,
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
    if (this.approval !== undefined)
      call.approval = this.approval === 'pending' && status === 'denied' ? 'rejected' : this.approval;
    if (this.namespace !== undefined) call.namespace = this.namespace;
    if (this.stubbed) call.stubbed = true;
    if (this.mayHaveFailed && status === 'ok') call.mayHaveFailed = true;
    if (this.denials) call.denials = this.denials;
    if (this.fault !== undefined) call.fault = this.fault;
    return Object.freeze(call);
  }

  /** A call that missed its wrapper was refused only on evidence: an error for an answer, or a wrapper that is in use. */
  private outcome(
    { isKnown, isWrapped, isOnPath }: ToolFacts,
    entered: EnteredWrappers,
  ): Pick<ToolCall, 'status' | 'executed'> {
    const { status, executed } = this;
    if (executed !== null || this.reachedWrapper || this.executedBy === 'provider') return { status, executed };
    const wasRefused = isOnPath || (isWrapped && status === 'error') || entered.showsRefusal(this.name, this.result);
    if (this.startedBy.length === 0 && (this.rawArgs !== undefined || !isKnown)) {
      return { status: 'invalid', executed: wasRefused || !isKnown ? false : null };
    }
    return wasRefused ? { status: status === 'ok' ? 'denied' : status, executed: false } : { status, executed };
  }
}

/** A framework may keep a waiting call as JSON, which is no edit. */
function asJson(value: unknown): string {
  const text = JSON.stringify(value, (_, part: unknown) => (typeof part === 'bigint' ? String(part) : part));
  return canonical(readJson(text ?? 'null'));
}

/** Every view that the collector hands out is an entry. */
export const entryOf = (call: CallView): ToolEntry => call as ToolEntry;

export const parentAt = ({ parent }: Pick<Place, 'parent'>): ToolEntry | undefined => parent && entryOf(parent);
