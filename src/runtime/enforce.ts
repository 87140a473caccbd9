import { Enforcer, isAbout } from '../check/rules/enforcer.ts';
import type { Rule } from '../check/rules/rule.ts';
import type { CallView } from '../collector/events.ts';
import type { Denial, Trace } from '../trace/trace.ts';
import { LiveHistory, type RunSoFar } from './live-history.ts';
import type { Run } from './run.ts';
import { inScope } from './scope.ts';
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
  /** Told of a rule that is misused. Its call is denied in any case. */
  onMistake: (error: Error) => void;
}

/** Has the run's gate deny each call that would break an enforced rule. */
export function enforceRules(run: Run, enforcement: Enforcement): void {
  const rules = enforcement.rules.filter((rule) => rule['~rule'].isEnforced);
  if (rules.length > 0) run.gate.addGuard(new RuleGuard(run, rules, enforcement));
}

const LATE = 'it cannot be checked: the call came after its run had ended';

class RuleGuard implements Guard {
  private readonly run: Run;
  private readonly rules: readonly Rule[];
  /** Dropped with the run's other data, since a timer may keep the gate alive. */
  private enforcement: Enforcement | undefined;
  private state: { history: LiveHistory; enforcer: Enforcer } | undefined;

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
    return inScope(undefined, () => enforcer.admit(...history.asIfRun(call)));
  }

  onEnd(call: CallView): void {
    if (this.run.closed || this.enforcement!.inner?.isOpen() === false) return;
    const { history, enforcer } = this.started();
    const index = history.addEnded(call);
    if (index !== undefined) enforcer.settle(index);
  }

  /** At the first call, since a run has no input yet while it is set up. */
  private started(): { history: LiveHistory; enforcer: Enforcer } {
    if (this.state) return this.state;
    const { inner, earlier, onMistake } = this.enforcement!;
    const history = new LiveHistory(this.run, inner?.soFar ?? this.run.collector, earlier);
    const enforcer = new Enforcer(this.rules, history, onMistake);
    inScope(undefined, () => enforcer.countEarlier(history.first));
    return (this.state = { history, enforcer });
  }
}
