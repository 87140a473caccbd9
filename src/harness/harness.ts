import { rulesInForce } from '../check/rules/enforcer.ts';
import type { Rule } from '../check/rules/rule.ts';
import { evaluateRules } from '../check/rules/evaluate.ts';
import { assertFunction } from '../errors/options.ts';
import type { ToolsByName } from '../runtime/tool-set.ts';
import { wrapInPlace } from '../runtime/tools.ts';
import type { Outcome } from '../runtime/with-run.ts';
import type { Trace } from '../trace/trace.ts';
import type { AgentContext, AgentFunction } from './context.ts';
import { type Conversation, openConversation } from './conversation.ts';
import { assertHarnessOptions, type HarnessOptions, type Settings, withOverrides } from './options.ts';
import { ruleFailure, unwrap, withRules, withUnusedSetup } from './outcome.ts';
import { Session } from './session.ts';
import type { TrialOptions } from './trials/series.ts';
import { runTrials } from './trials/trials.ts';

/** An agent under test. */
export interface Harness<Input = unknown, Tools = unknown, Output = unknown> {
  /** Runs the agent. Rejects if it throws, a limit is hit or a rule is broken; the error has `.trace`. */
  run<Other extends ToolsByName<Other>>(input: Input, overrides?: HarnessOptions<Other>): Promise<Trace<Tools, Output>>;
  /** Resolves with the trace whatever happened. Only misuse rejects. */
  tryRun<Other extends ToolsByName<Other>>(
    input: Input,
    overrides?: HarnessOptions<Other>,
  ): Promise<Trace<Tools, Output | undefined>>;
  /** Runs the agent `count` times, and gives every trace, those of failed runs included. */
  trials<Other extends ToolsByName<Other>>(
    input: Input,
    count: number,
    options?: TrialOptions<Other>,
  ): Promise<Trace<Tools, Output | undefined>[]>;
  /** Starts a conversation of several turns. */
  conversation<Other extends ToolsByName<Other>>(overrides?: HarnessOptions<Other>): Conversation<Input, Tools, Output>;
  /** The options that it was made with. */
  readonly options: Readonly<HarnessOptions>;
}

export type InputOf<Agent> = Agent extends Harness<infer Input> ? Input : unknown;
export type RunOf<Agent> = Agent extends { run(input: never): Promise<infer Run extends Trace> } ? Run : Trace;

/**
 * Puts an agent under test. Its model requests are captured as they are; `tools` adds what really ran. An agent that
 * declares two parameters gets the context as its second. If that one is the agent's own, write `(input) => agent(input)`.
 */
export function harness<Input = unknown, Output = unknown, Tools extends ToolsByName<Tools> = never>(
  agent: (input: Input, context: AgentContext<NoInfer<Tools>>) => Output,
  options?: HarnessOptions<Tools>,
): Harness<Input, [Tools] extends [never] ? unknown : Tools, Awaited<Output>>;
export function harness(agent: AgentFunction, options: HarnessOptions = {}): Harness {
  assertFunction(agent, 'The agent');
  assertHarnessOptions(options, 'harness');
  // So that a rule which cannot be enforced is refused here.
  rulesInForce(options);
  if (options.tools) wrapInPlace(options.tools);

  const runOnce = (input: unknown, settings: Settings): Promise<Outcome> => {
    const session = new Session(agent, settings);
    return session.run(input, [], (outcome) =>
      withUnusedSetup(applyRules(outcome, session.rulesToApply), session.unusedSetup(outcome.trace)),
    );
  };

  const made: Harness = {
    options,
    run: async (input, overrides) => unwrap(await runOnce(input, withOverrides(options, overrides, 'run'))),
    tryRun: async (input, overrides) => (await runOnce(input, withOverrides(options, overrides, 'tryRun'))).trace,
    trials: (input, count, trialOptions) => runTrials(made, input, count, trialOptions),
    conversation: (overrides) => openConversation(agent, withOverrides(options, overrides, 'conversation')),
  };
  return made;
}

function applyRules(outcome: Outcome, rules: readonly Rule[]): Outcome {
  if (rules.length === 0) return outcome;
  const found = evaluateRules([outcome.trace], rules)[0]!;
  return withRules(outcome, found, ruleFailure(outcome.trace, found));
}
