import { assertNoSurplus } from '../check/arity.ts';
import { evaluateRules, evaluateTurn } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { joinTurn, lastTick } from '../collector/join-turns.ts';
import { UsageError } from '../errors/errors.ts';
import { assertInteger, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { Outcome } from '../runtime/with-run.ts';
import { seal } from '../trace/stored.ts';
import type { Trace } from '../trace/trace.ts';
import { isList } from '../util/values.ts';
import type { AgentContext, AgentFunction } from './context.ts';
import { LimitError } from './limits.ts';
import type { Settings } from './options.ts';
import { ruleFailure, unwrap, withRules, withUnusedSetup } from './outcome.ts';
import { Session } from './session.ts';
import { type SideRun, sideRun } from './side-run.ts';

/** Plays the user: gives the next message, or nothing to end. Its own model calls stay out of the agent's trace. */
export type SimulatedUser<Input> = ((soFar: {
  /** The agent's latest answer. */
  reply: string | undefined;
  history: AgentContext['history'];
}) => Input | null | undefined | Promise<Input | null | undefined>) & {
  /** Set by `simulatedUser`: where its runs differ from the harness's settings. */
  '~sideRun'?: SideRun;
};

/** Several turns with one agent. Rules, scripts, stubs and faults run on across them; limits apply to each. */
export interface Conversation<Input, Tools = unknown, Output = unknown> {
  /** Runs one turn and gives its trace. Rejects as `agent.run` does. */
  send(input: Input): Promise<Trace<Tools, Output>>;
  /** Sends each message of a list, or each that a function gives (20 at most by default), and gives the whole trace. */
  play(user: readonly Input[] | SimulatedUser<Input>, options?: { maxTurns?: number }): Promise<Trace<Tools, Output>>;
  /** All turns as one trace. Throws for what no single turn can decide: an unmet `followedBy` rule, or unused set-up. */
  trace(): Trace<Tools, Output>;
}

const looksAhead = (rule: Rule): boolean => rule['~rule'].clause.kind === 'followedBy';

export function openConversation(agent: AgentFunction, settings: Settings): Conversation<unknown> {
  const session = new Session(agent, settings);
  const rules = session.rulesToApply;
  const eachTurn = rules.filter((rule) => !looksAhead(rule));
  const history: AgentContext['history'] = [];
  let whole: Trace | undefined;
  let isBusy = false;

  function review(outcome: Outcome): Outcome {
    const turn = withReply(outcome.trace);
    whole = whole ? joinTurn(whole, turn) : turn;
    const { inWhole, inTurn } = evaluateTurn(whole, turn.toolCalls.length, eachTurn);
    return withRules({ ...outcome, trace: turn }, inTurn, ruleFailure(whole, inWhole));
  }

  async function send(input: unknown): Promise<Trace> {
    assertNoSurplus(arguments, 1, 'send');
    if (isBusy) throw new UsageError('The previous turn has not finished. Did you forget `await`?');
    isBusy = true;
    try {
      const outcome = await session.run(input, [...history], review, whole);
      history.push({
        role: 'user',
        content: typeof input === 'string' ? input : (lastText(outcome.trace, 'user') ?? ''),
      });
      if (outcome.trace.text !== null) history.push({ role: 'assistant', content: outcome.trace.text });
      return unwrap(outcome);
    } finally {
      isBusy = false;
    }
  }

  function trace(): Trace {
    if (!whole) throw new UsageError('The conversation has no turns yet. Await `send` or `play` first.');
    const found = evaluateRules([whole], rules)[0]!;
    const unmet = ruleFailure(
      whole,
      found.filter((_, place) => looksAhead(rules[place]!)),
    );
    const judged = withRules({ trace: whole }, found, ruleFailure(whole, found));
    if (unmet) return unwrap({ trace: judged.trace, error: unmet });
    // A turn that failed has said so already, and explains what was left over.
    if (judged.trace.status !== 'completed') return judged.trace;
    return unwrap(withUnusedSetup({ trace: judged.trace }, session.unusedSetup(judged.trace)));
  }

  async function play(
    user: readonly unknown[] | SimulatedUser<unknown>,
    options?: { maxTurns?: number },
  ): Promise<Trace> {
    assertOptions(options, ['maxTurns'], 'play');
    if (isList(user)) {
      for (const input of user) await send(input);
      return trace();
    }
    if (typeof user !== 'function')
      throw new UsageError(`play takes a list of messages or a function, not ${preview(user)}.`);
    const { maxTurns = 20 } = options ?? {};
    assertInteger(maxTurns, 'maxTurns', 1);
    for (let turn = 1; ; turn++) {
      const soFar = { reply: history.findLast(({ role }) => role === 'assistant')?.content, history: [...history] };
      const { output: input } = await sideRun(() => user(soFar), {
        ...settings,
        ...user['~sideRun'],
        input: { user: soFar.history },
      });
      if (input == null) return trace();
      if (turn > maxTurns) {
        const error = new LimitError(
          `The user was still talking after ${maxTurns} turns. \`maxTurns\` sets the limit.`,
        );
        return unwrap({ trace: whole!, error });
      }
      await send(input);
    }
  }

  return { send, play, trace };
}

function lastText(trace: Trace, role: 'user' | 'assistant'): string | undefined {
  return trace.messages.findLast((message) => message.role === role)?.text;
}

/** An answer that came from no model is still part of the conversation. */
function withReply(turn: Trace): Trace {
  if (typeof turn.output !== 'string' || lastText(turn, 'assistant') !== undefined) return turn;
  const reply = { role: 'assistant', text: turn.output, turn: 1, tick: lastTick(turn) + 1 } as const;
  return seal({ ...turn, messages: [...turn.messages, reply] });
}
