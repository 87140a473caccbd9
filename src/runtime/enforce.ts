import { Enforcer, isAbout, needsEveryCall } from '../check/rules/enforcer.ts';
import { TraceHistory } from '../check/rules/history.ts';
import type { Rule } from '../check/rules/rule.ts';
import type { CallView } from '../collector/events.ts';
import { lastTick, withLaterTicks } from '../collector/join-turns.ts';
import type { Denial, ToolCall, Trace } from '../trace/trace.ts';
import { LiveHistory, type RunSoFar } from './live-history.ts';
import type { Run } from './run.ts';
import { inScope } from './scope.ts';
import type { SessionRun } from './session-runs.ts';
import type { Guard } from './tool-gate.ts';

/** An instrumented agent inside another's run. */
export interface InnerPart {
  readonly soFar: RunSoFar;
  /** Whether the code that is running is this agent's. */
  isCurrent(): boolean;
  isOpen(): boolean;
}

interface Enforcement {
  /** As `rulesInForce` gives them. */
  rules: readonly Rule[];
  /** The earlier turns of the conversation or session. */
  earlier?: Trace | undefined;
  inner?: InnerPart | undefined;
  inSession?: SessionRun | undefined;
  /** Told of a rule that is misused. Its call is denied in any case. */
  onMistake: (error: Error) => void;
}

/** Has the run's gate deny each call that would break an enforced rule. */
export function enforceRules(run: Run, enforcement: Enforcement): void {
  const rules = enforcement.rules.filter((rule) => rule['~rule'].isEnforced);
  if (rules.length > 0) run.gate.addGuard(new RuleGuard(run, rules, enforcement));
}

const LATE = 'it cannot be checked: the call came after its run had ended';

const OVERLAPPED = 'counting the requests of this session that overlapped with this one';

class RuleGuard implements Guard {
  private readonly run: Run;
  private readonly rules: readonly Rule[];
  /** Dropped with the run's other data, since a timer may keep the gate alive. */
  private enforcement: Enforcement | undefined;
  private state: { history: LiveHistory; enforcer: Enforcer } | undefined;
  /** The places of the calls that went ahead, and have not ended. */
  private readonly admitted = new Set<number>();

  constructor(run: Run, rules: readonly Rule[], enforcement: Enforcement) {
    this.run = run;
    this.rules = rules;
    this.enforcement = enforcement;
    run.on('trace', () => {
      this.enforcement = undefined;
      this.state = undefined;
    });
  }

  covers(name: string): boolean {
    return this.enforcement?.inner?.isOpen() !== false && this.rules.some((rule) => isAbout(rule, name));
  }

  admit(call: CallView): readonly Denial[] {
    const inner = this.enforcement?.inner;
    if (inner?.isCurrent() === false) return [];
    if (this.run.closed || inner?.isOpen() === false) {
      const rules = this.rules.filter((rule) => isAbout(rule, call.name));
      return rules.map(({ description }) => ({ rule: description, reason: LATE }));
    }
    const { history, enforcer } = this.started();
    // A predicate that calls a wrapped tool makes no call of the agent's.
    return inScope(undefined, () => {
      const [asIfRun, index] = history.asIfRun(call);
      this.admitted.delete(index);
      const own = enforcer.admit(asIfRun, index);
      const denials = own.length > 0 ? own : this.denialsInSession(asIfRun, history);
      if (denials.length === 0) this.admitted.add(index);
      return denials;
    });
  }

  /**
   * Judges a call again, with the calls of the session's overlapping runs. This run's model saw none of those, so they
   * are put last on the clock. There they can use up, forbid or void something, but permit nothing.
   */
  private denialsInSession(call: ToolCall, history: LiveHistory): Denial[] {
    const { inSession, earlier, onMistake } = this.enforcement!;
    if (!inSession?.others.size) return [];
    const rules = this.rules.filter((rule) => needsEveryCall(rule['~rule'].clause) && isAbout(rule, call.name));
    if (rules.length === 0) return [];
    const trace = history.trace();
    const [toolCalls, gaps] = [[...(earlier?.toolCalls ?? []), ...history.ownCalls(this.admitted)], [...trace.gaps]];
    let ticks = Math.max(lastTick(trace), call.requestedTick);
    for (const other of inSession.others) {
      const done = other.calls();
      const later = done.toolCalls.map((one) => withLaterTicks(one, ticks));
      for (const one of later) {
        toolCalls.push(one);
        ticks = Math.max(ticks, one.finishedTick ?? one.requestedTick);
      }
      gaps.push(...done.gaps);
    }
    const index = toolCalls.push(call) - 1;
    const enforcer = new Enforcer(rules, new TraceHistory({ ...trace, toolCalls, gaps }), onMistake);
    enforcer.countEarlier(index);
    return enforcer.admit(call, index).map(({ rule, reason }) => ({ rule, reason: `${OVERLAPPED}, ${reason}` }));
  }

  onEnd(call: CallView): void {
    if (this.run.closed || this.enforcement!.inner?.isOpen() === false) return;
    const { history, enforcer } = this.started();
    const index = history.addEnded(call);
    if (index === undefined) return;
    this.admitted.delete(index);
    enforcer.settle(index);
  }

  /** At the first call, since a run has no input yet while it is set up. */
  private started(): { history: LiveHistory; enforcer: Enforcer } {
    if (this.state) return this.state;
    const { inner, inSession, earlier, onMistake } = this.enforcement!;
    const history = new LiveHistory(this.run, inner?.soFar ?? this.run.collector, earlier);
    const enforcer = new Enforcer(this.rules, history, onMistake);
    inScope(undefined, () => enforcer.countEarlier(history.first));
    if (inSession) inSession.calls = () => ({ toolCalls: history.ownCalls(this.admitted), gaps: history.gaps });
    return (this.state = { history, enforcer });
  }
}
