import type { Pattern } from '../check/pattern.ts';
import { CallLists, Cursor, History, inOrderOfEnd } from '../check/rules/history.ts';
import type { CallView } from '../collector/events.ts';
import { joinTurn, lastTick, withLaterTicks } from '../collector/join-turns.ts';
import type { Gap, Message, ToolCall, Trace } from '../trace/trace.ts';
import { unknown } from '../util/values.ts';
import type { Run } from './run.ts';

/** What one agent has done so far: a whole run, or its part of one. The lists grow. */
export interface RunSoFar {
  readonly input: unknown;
  readonly calls: readonly CallView[];
  readonly messages: readonly Message[];
}

const NOT_RUN = unknown('the call has not run yet');

/** The earlier turns of a session, and then a run that is under way, numbered as if they were one trace. */
export class LiveHistory extends History {
  readonly input: unknown;
  /** How many of the calls are from earlier turns. */
  readonly first: number;
  private readonly collector: Run['collector'];
  private readonly earlier: Trace | undefined;
  private readonly ticks: number;
  private readonly endedCalls = new CallLists();
  private readonly views: CallView[] = [];
  private readonly places = new Map<CallView, { index: number; name: string }>();
  private readonly newCalls: Cursor<CallView>;
  private readonly newMessages: Cursor<Message>;
  private lastSaid = -1;

  constructor(run: Run, soFar: RunSoFar, earlier: Trace | undefined) {
    super();
    this.collector = run.collector;
    this.earlier = earlier;
    this.input = (earlier ?? soFar).input;
    this.first = earlier?.toolCalls.length ?? 0;
    this.ticks = earlier ? lastTick(earlier) : 0;
    this.newCalls = new Cursor(soFar.calls);
    this.newMessages = new Cursor(soFar.messages);
    const { toolCalls = [], messages = [] } = earlier ?? {};
    this.addFinished(toolCalls, messages);
    for (const index of inOrderOfEnd([...toolCalls.keys()], toolCalls))
      this.endedCalls.add(toolCalls[index]!.name, index);
    this.catchUp();
  }

  get gaps(): readonly Gap[] {
    return [...(this.earlier?.gaps ?? []), ...this.collector.statedGaps];
  }

  at(index: number): ToolCall {
    if (index < this.first) return this.earlier!.toolCalls[index]!;
    const call = this.collector.toolCall(this.views[index - this.first]!);
    return this.ticks === 0 ? call : withLaterTicks(call, this.ticks);
  }

  ended(pattern: Pattern): readonly number[] {
    return this.endedCalls.of(pattern);
  }

  isOpen(index: number): boolean {
    return (
      index >= this.first && this.views[index - this.first]!.state !== 'ended' && this.at(index).status !== 'invalid'
    );
  }

  trace(): Trace {
    const turn = this.collector.trace();
    const toolCalls = Array.from({ length: this.first + this.views.length }, (_, index) => this.at(index));
    return { ...(this.earlier ? joinTurn(this.earlier, turn) : turn), toolCalls, gaps: this.gaps };
  }

  /** A call that has reached its tool, as it would be if it ran and ended ok, with its place. */
  asIfRun(view: CallView): [call: ToolCall, index: number] {
    this.catchUp();
    const index = this.placeOf(view);
    const requestedTick = this.collector.requestedTickOf(view) + this.ticks;
    return [{ ...this.at(index), status: 'ok', executed: true, result: NOT_RUN, requestedTick }, index];
  }

  /** This run's calls, as if each that is open had been denied, unless its place is in `admitted`. */
  ownCalls(admitted: ReadonlySet<number>): ToolCall[] {
    this.catchUp();
    return this.views.map((view, place) => {
      const index = this.first + place;
      if (!this.isOpen(index)) return this.at(index);
      return admitted.has(index) ? this.asIfRun(view)[0] : { ...this.at(index), status: 'denied', executed: false };
    });
  }

  /** Gives the place of a call that has ended, unless it is another agent's. */
  addEnded(view: CallView): number | undefined {
    this.catchUp();
    if (!this.places.has(view)) return undefined;
    const index = this.placeOf(view);
    this.endedCalls.add(view.name, index);
    return index;
  }

  private catchUp(): void {
    this.newCalls.read((view) => void this.placeOf(view));
    this.newMessages.read((message) => {
      // A system prompt is put first when it is seen, and then a message comes a second time.
      if (message.role !== 'user' || message.tick <= this.lastSaid) return;
      this.lastSaid = message.tick;
      this.userMessages.push({ ...message, tick: message.tick + this.ticks });
    });
  }

  private placeOf(view: CallView): number {
    const known = this.places.get(view);
    // A framework may repair the name that a model gave.
    if (known?.name === view.name) return known.index;
    const index = known?.index ?? this.first + this.views.push(view) - 1;
    this.places.set(view, { index, name: view.name });
    this.requested.add(view.name, index);
    return index;
  }
}
