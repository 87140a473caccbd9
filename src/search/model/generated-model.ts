import type * as fc from 'fast-check';
import { type Script, type ScriptStep, stepResponse } from '../../doubles/script.ts';
import type { ScriptedCall, ScriptedReply } from '../../doubles/script-steps.ts';
import { type AgentRequest, fits } from '../../doubles/script-when.ts';
import { offersTools } from '../../formats/tool-choice.ts';
import type { Run } from '../../runtime/run.ts';
import { canonical } from '../../util/values.ts';
import { leavesOf } from '../args/leaves.ts';
import { Dice } from '../dice.ts';
import { Memory } from '../values/memory.ts';
import type { AgentTraits } from './agent-traits.ts';
import { Answers } from './answers.ts';
import { Improviser, type Repertoire } from './improviser.ts';
import type { ModelSettings } from './model-scripts.ts';
import {
  type CallMove,
  isCall,
  makesCall,
  type Move,
  newIds,
  type Plan,
  type PlayedMove,
  wasAccepted,
  withValues,
} from './moves.ts';

/** What all the runs of a search share. */
export interface ModelContext {
  settings: ModelSettings;
  repertoire: Repertoire;
  traits: AgentTraits;
  /** Whether a run has ended yet. */
  hasRun: boolean;
}

/** The model of one run. It plays a plan, with the values that the run itself brings up. */
export class GeneratedModel {
  readonly played: PlayedMove[] = [];
  readonly answers: Answers;
  private readonly steps: ScriptStep[] = [];
  private readonly left: Move[];
  private readonly context: ModelContext;
  private readonly memory: Memory;
  private readonly improviser: Improviser;
  /** For each played call that repeats one of an earlier run, that call. */
  private readonly originals = new Map<CallMove, CallMove>();
  private readonly renamed = new Map<unknown, unknown>();
  private served = 0;
  /** The calls that this turn's replies have held. An answer in a tool's form is `undefined`. */
  private requested: (CallMove | undefined)[] = [];
  private replies = 0;
  private hasAnswered = false;

  constructor({ moves, answers }: Plan, context: ModelContext, random: fc.Random) {
    const { settings, repertoire } = context;
    this.left = [...moves];
    this.context = context;
    this.answers = new Answers(answers, random, settings.text);
    this.memory = new Memory(repertoire.experience);
    const dice = new Dice(random.nextInt(0, 2 ** 31 - 1));
    this.improviser = new Improviser(repertoire, this.memory, dice, random, settings.mistakes);
  }

  /** For each turn. */
  attach(run: Run, input: unknown): void {
    const refuse = run.modelDouble!;
    [this.requested, this.replies, this.hasAnswered] = [[], 0, false];
    this.memory.read(input, 'input');
    this.context.traits.watch(run);
    run.modelDouble = (request) => {
      const { format, read, url, agent = null } = request;
      if (!format || !read) return refuse(request);
      this.noteOutcomes(run);
      const step = this.replyTo({ ...read, agent }, run);
      if (step.json !== undefined && read.requiredTools?.length) this.requested.push(undefined);
      return stepResponse(step, ++this.served, format, { ...read, url });
    };
    run.on('trace', () => {
      this.noteOutcomes(run);
      this.context.traits.noteTurn(this.replies, !this.hasAnswered);
      this.context.hasRun = true;
    });
  }

  /** The user's later messages. Each is taken once the turn before it has ended. */
  *followUps(): Generator {
    for (let move = this.left.shift(); move; move = this.left.shift()) {
      if (move.kind !== 'turn') continue;
      this.played.push(move);
      yield move.input;
    }
  }

  /** The plain script that would have done the same. */
  script(): Script {
    const merged = (steps: readonly ScriptStep[]): ScriptStep[] => {
      const last = steps.at(-1);
      const start = steps.findLastIndex((step) => canonical(step) !== canonical(last)) + 1;
      const isRepeated = last && !last.fault && !last.toolCalls && (last.when || start < steps.length - 1);
      return isRepeated ? [...steps.slice(0, start), { ...last, repeat: Infinity }] : [...steps];
    };
    const [side, main] = [this.steps.filter(({ when }) => when), this.steps.filter(({ when }) => !when)];
    const own = this.context.settings.answers.map((step) => ({ ...step, repeat: Infinity }));
    return [...own, ...merged(side), ...merged(main)];
  }

  private replyTo(request: AgentRequest, run: Run): ScriptedReply {
    const { settings, traits } = this.context;
    const own = settings.answers.find(({ when }) => fits(when!, request));
    if (own) return own;

    const available = this.availableIn(request, run);
    const forms = request.requiredTools?.filter(
      (name) => !available.includes(name) && !run.collector.factsOf(name).isWrapped,
    );
    const answer = (): ScriptedReply => this.answers.to(request, forms?.length === 1 ? forms[0] : undefined);
    if (available.length === 0 && !offersTools(request)) return this.note({ when: { tools: false }, ...answer() });

    const endless = this.steps.findLast(({ when }) => !when) as ScriptedReply | undefined;
    if (endless?.repeat) return endless;
    if (this.replies++ === 0) {
      const system = request.conversation.flatMap((entry) => (entry.role === 'system' ? entry.text : []));
      this.memory.read([system, request.tools.map(({ description }) => description)], 'prompt');
    }
    if (this.hasAnswered) {
      traits.asksAgain = true;
      this.played.push({ kind: 'reply' });
    }
    const calls = available.length > 0 ? this.nextCalls(available) : [];
    this.hasAnswered = calls.length === 0;
    if (this.hasAnswered) {
      if (this.left[0]?.kind === 'reply') this.left.shift();
      return this.note(answer());
    }
    this.requested.push(...calls);
    return this.note({
      toolCalls: calls.map(({ call }) => call),
      ...(calls.at(-1)!.isEndless && { repeat: Infinity }),
    });
  }

  private note(step: ScriptedReply): ScriptedReply {
    this.steps.push(step);
    return step;
  }

  /** The tools that the model may call: those that it was given and is offered, and handoffs. None, for a side request. */
  private availableIn(request: AgentRequest, { gate }: Run): string[] {
    const { settings, repertoire, traits, hasRun } = this.context;
    const { toolbox } = repertoire.experience;
    const isOwn = (name: string): boolean =>
      toolbox.names.includes(name) || gate.builtIn.has(name) || (settings.takesOffered && offersTools(request));
    const offered = request.tools.filter(({ name }) => isOwn(name));
    for (const { name, inputSchema } of offered) {
      toolbox.add(name, inputSchema);
      traits.offered.add(name);
    }
    // An agent may describe its tools in the prompt. That shows only in that none of its requests offers any.
    const isMain =
      offersTools(request) || (hasRun && traits.offered.size === 0 && !request.outputSchema && !request.requiredTools);
    // With handoffs, a tool that has not been offered yet is probably another agent's.
    const unlisted = toolbox.names.filter((name) => request.hasUnlistedTools || !traits.offered.has(name));
    return [...new Set([...offered.map(({ name }) => name), ...(isMain && gate.builtIn.size === 0 ? unlisted : [])])];
  }

  private nextCalls(available: readonly string[]): CallMove[] {
    const { left, improviser } = this;
    const reply: CallMove[] = [];
    for (let move = left[0]; makesCall(move) && (reply.length === 0 || move.together); move = left[0]) {
      left.shift();
      const together = reply.length > 0;
      let made: CallMove;
      if (isCall(move)) {
        if (!move.mistake && !available.includes(move.call.name)) continue;
        const call = withValues(move.call, (value) => this.renamed.get(value) ?? value);
        const varied = (): ScriptedCall => (move.mistake || call.args === undefined ? call : improviser.varied(call));
        made = { kind: 'call', call: move.varies ? varied() : call, together, mistake: move.mistake };
        this.originals.set(made, move);
      } else {
        made = { kind: 'call', together, ...improviser.choose(move, { available, calls: this.played.filter(isCall) }) };
        // The trace could not tell this call from one that the agent makes itself before it.
        if (together && this.context.traits.calledByAgent.has(made.call.name)) {
          left.unshift({ ...made, together: false });
          break;
        }
      }
      if (move.isEndless) made.isEndless = true;
      made.madeUp = leavesOf(made.call.args).filter(({ value }) => this.memory.isMadeUp(value)).length;
      this.memory.noteCall(made.call);
      this.played.push(made);
      reply.push(made);
    }
    return reply;
  }

  private noteOutcomes({ collector, stopped }: Run): void {
    const views = collector.calls.filter(({ wasRequested }) => wasRequested);
    for (const [place, move] of this.requested.entries()) {
      const view = views[place];
      if (!move || move.outcome || view?.state !== 'ended' || stopped) continue;
      const outcome = (move.outcome = collector.toolCall(view));
      const { name, args } = move.call;
      if (args === undefined || (move.mistake && !wasAccepted(outcome))) continue;
      if (outcome.fault === undefined || wasAccepted(outcome)) {
        const isPlausible = this.memory.isPlausible(move.call);
        this.memory.noteOutcome({ name, args }, wasAccepted(outcome), outcome.error?.message ?? outcome.result);
        if (!move.mistake) this.context.repertoire.add({ name, args }, outcome, isPlausible);
      }
      const before = this.originals.get(move)?.outcome;
      if (!before || !wasAccepted(outcome)) continue;
      const used = new Set(
        this.played.filter(isCall).flatMap(({ call }) => leavesOf(call.args).map(({ value }) => value)),
      );
      for (const [old, fresh] of newIds(before, outcome))
        if (!used.has(old) && !this.renamed.has(old)) this.renamed.set(old, fresh);
    }
  }
}
