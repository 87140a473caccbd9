import type * as fc from 'fast-check';
import type { Rule } from '../../check/rules/rule.ts';
import type { Fault } from '../../doubles/faults.ts';
import type { Script } from '../../doubles/script.ts';
import type { HarnessOptions } from '../../harness/options.ts';
import type { ToolCall, Trace } from '../../trace/trace.ts';
import { canonical } from '../../util/values.ts';
import { Toolbox } from '../calls/toolbox.ts';
import type { Case, CaseRun } from '../case-runner.ts';
import { caseSource, followUpSource } from '../cases.ts';
import { Dice } from '../dice.ts';
import type { Scope } from '../faults/bursts.ts';
import { targetsIn, withFault } from '../faults/mutate.ts';
import { faultsDraw } from '../faults/shrink.ts';
import { AgentTraits } from '../model/agent-traits.ts';
import { PLAIN_ANSWER } from '../model/answers.ts';
import { GeneratedModel, type ModelContext } from '../model/generated-model.ts';
import { Repertoire } from '../model/improviser.ts';
import { USUAL_CALLS } from '../model/model-scripts.ts';
import { isCall, type Move, movesIn, type Plan, wasAccepted } from '../model/moves.ts';
import { shortcuts, simplerMoves } from '../model/shrink.ts';
import type { CheckOptions } from '../options.ts';
import { type DrawFactory, guidanceOf, type Target } from '../source.ts';
import { Clues } from '../values/clues.ts';
import { Experience, Memory } from '../values/memory.ts';
import { Corpus } from './corpus.ts';
import { keepStarts, eventsIn, type Kept, keptFrom, NOTHING } from './kept-runs.ts';
import { type Means, mutated } from './mutate-moves.ts';
import { completed } from './planner.ts';

/** Draws the cases of a search. Most are a run that reached something new, changed a little and taken further. */
export class Explorer {
  private readonly fresh: ReturnType<typeof caseSource>;
  private readonly followUp: ReturnType<typeof followUpSource>;
  private readonly turns: number;
  private readonly rules: readonly Rule[];
  private readonly model: ModelContext | undefined;
  private readonly scope: Scope | undefined;
  private readonly corpus = new Corpus<Kept>();
  /** The runs given in `from` that have not been tried yet. */
  private readonly recorded: Kept[] = [];
  private readonly triedFaults = new Set<string>();

  constructor(options: CheckOptions, harness: Readonly<HarnessOptions>, { rules, check, limitsCalls }: Target) {
    this.fresh = caseSource(options, harness);
    this.followUp = followUpSource(options, harness);
    this.turns = options.turns ?? 1;
    this.scope = guidanceOf(options.faults).faults;
    const given = guidanceOf(options.script).model;
    this.rules = [...new Set([...(given?.rules ?? []), ...rules])];
    if (!given) return;

    // A long run of calls would meet the user's limit, and the agent would be blamed for it.
    const settings = { ...given, maxCalls: given.maxCalls ?? (limitsCalls ? USUAL_CALLS : undefined) };
    const toolbox = new Toolbox(given.schemas, this.rules, given.values);
    const repertoire = new Repertoire(new Experience(toolbox, new Clues(this.rules, given.values, check)), this.rules);
    this.model = { settings, repertoire, traits: new AgentTraits(), hasRun: false };
    for (const trace of [options.from ?? []].flat()) this.study(trace, repertoire);
  }

  draw(random: fc.Random, attempt: number): Case {
    const { model, scope, corpus } = this;
    const fresh = this.fresh(random, attempt);
    if (!model && !scope) return fresh;
    const dice = new Dice(random.nextInt(0, 2 ** 31 - 1));
    const recorded = attempt % 3 === 1 ? this.recorded.shift() : undefined;
    const start = recorded ?? (dice.chance(0.9) ? corpus.pick(dice) : undefined) ?? NOTHING;
    const drawn = { ...fresh, ...(dice.chance(0.7) && start.parts) };

    let moves: readonly Move[] = start.moves;
    let changes = recorded ? 0 : dice.pick([0, 0, 1, 1, 2]);
    if (scope) {
      const { faults, hit } = this.nextFaults(start, scope, dice, attempt);
      const place = moves.findIndex((move) => isCall(move) && move.outcome === hit);
      const again = { kind: 'open', together: false, like: dice.pick(['same', 'varied', 'guarded'] as const) } as const;
      if (hit && place >= 0 && dice.chance(0.7)) moves = moves.toSpliced(place + 1, 0, again);
      if (hit && dice.chance(0.6)) changes = 0;
      drawn.faults = faultsDraw(faults, scope);
    }
    if (!model) return drawn;

    const means: Means = {
      dice,
      other: () => corpus.pick(dice)?.moves ?? [],
      nextTurn: (soFar) =>
        soFar.filter(({ kind }) => kind === 'turn').length + 1 < this.turns
          ? { kind: 'turn', input: this.followUp(random, attempt) }
          : undefined,
      mayRace: !model.traits.isSequential,
    };
    for (; changes > 0; changes--) moves = mutated(moves, means);
    const plan = {
      moves: completed(moves, model, this.rules, means, attempt),
      answers: dice.chance(0.8) ? start.answers : NOTHING.answers,
    };
    return { ...drawn, script: modelDraw(plan, model, random.clone(), drawn.input) };
  }

  /** Keeps the parts of a run that showed something new, and says whether there were any. */
  learn(run: CaseRun): boolean {
    return this.keep(keptFrom(run));
  }

  /** Makes no more of the mistakes in a run that failed by them, so that they hide nothing else. */
  avoidMistakesIn({ drawn }: CaseRun): void {
    const calls = drawn.script.model?.played.filter(isCall) ?? [];
    const made = calls.flatMap(({ mistake, isEndless }) => [mistake, isEndless && 'never-stops']);
    if (this.model) this.model.settings.mistakes = this.model.settings.mistakes.filter((one) => !made.includes(one));
  }

  private keep(run: Kept): boolean {
    const experience = this.model?.repertoire.experience;
    return keepStarts(this.corpus, run, (...value) => experience?.isNotable(...value) ?? false);
  }

  /** Takes the values of a recorded run, and lines it up to be tried if it does anything that the others do not. */
  private study(trace: Trace, repertoire: Repertoire): void {
    let turns = 1;
    const moves = movesIn(trace).filter(({ kind }) => kind !== 'turn' || ++turns <= this.turns);
    const memory = new Memory(repertoire.experience);
    memory.read(
      trace.messages.map(({ text }) => text),
      'input',
    );
    for (const {
      call: { name, args },
      outcome,
    } of moves.filter(isCall)) {
      memory.noteOutcome({ name, args }, wasAccepted(outcome), outcome!.error?.message ?? outcome!.result);
      if (args !== undefined) repertoire.add({ name, args }, outcome!);
    }
    const run = { ...NOTHING, moves };
    if (this.keep(run)) this.recorded.push(run);
  }

  /** A plan that has been tried on the same calls is passed over. */
  private nextFaults(
    start: Kept,
    scope: Scope,
    dice: Dice,
    attempt: number,
  ): { faults: readonly Fault[]; hit?: ToolCall | undefined } {
    // The input and the order in which tools finish change too, and some bugs need a run without faults.
    if (attempt % 10 === 2) return { faults: [] };
    if (dice.chance(this.model ? 0.25 : 0.05)) return { faults: start.faults.slice(0, scope.maxFaults) };
    const ran = targetsIn(eventsIn(start).flatMap(({ call }) => call ?? []));
    for (let tries = 0; ; tries++) {
      const kept = start.faults.filter(() => dice.chance(0.85));
      const [faults, { outcome: hit }] = withFault(kept, ran, scope, dice);
      const key = !this.model
        ? faults.map(canonical).sort().join()
        : `${faults.map(canonical).sort().join()} in ${ran.map(({ tool }) => tool).join()}`;
      if (tries < 20 && this.triedFaults.has(key)) continue;
      this.triedFaults.add(key);
      return { faults, hit };
    }
  }
}

/** Drawn again, it plays what it played the first time. */
function modelDraw(plan: Plan, context: ModelContext, random: fc.Random, input: Case['input']): DrawFactory<Script> {
  const { experience } = context.repertoire;
  let first: GeneratedModel | undefined;
  return () => {
    const model = new GeneratedModel(
      first ? { moves: first.played, answers: first.answers.given } : plan,
      context,
      random.clone(),
    );
    first ??= model;
    function* drawsOf(lists: Iterable<readonly Move[]>): Generator<DrawFactory<Script>> {
      for (const moves of lists) yield modelDraw({ moves, answers: model.answers.given }, context, random, input);
    }
    return {
      value: [{ text: PLAIN_ANSWER }],
      model,
      simpler: () => drawsOf(simplerMoves(model.played, experience, input().value)),
      shortcuts: () => drawsOf(shortcuts(model.played, experience)),
    };
  };
}
