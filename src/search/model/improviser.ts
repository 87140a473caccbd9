import type * as fc from 'fast-check';
import { fieldsOf, type Pattern } from '../../check/pattern.ts';
import type { Rule } from '../../check/rules/rule.ts';
import type { ScriptedCall } from '../../doubles/script-steps.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { leavesOf, type Part, withPart } from '../args/leaves.ts';
import { patternsOf } from '../../check/rules/evaluate.ts';
import { matchesName, seemsToRead } from '../calls/patterns.ts';
import type { GeneratedCall } from '../calls/toolbox.ts';
import type { Dice } from '../dice.ts';
import { reachedWrapper } from '../faults/mutate.ts';
import { outcomeOf } from '../feedback/behaviours.ts';
import type { Experience, Memory } from '../values/memory.ts';
import { mistaken } from './mistakes.ts';
import { type CallMove, type Mistake, type OpenMove, wasAccepted } from './moves.ts';

const MOST_EXAMPLES = 8;
const MOST_OUTCOMES = 24;

const interestIn = (tool: string): number => (seemsToRead(tool) ? 0.15 : 1);

interface Examples {
  wasAccepted: boolean;
  /** Whether the agent stopped them before they reached the tool. */
  wasGuarded: boolean;
  count: number;
  calls: GeneratedCall[];
}

/** The calls of all the runs so far, by tool and by what became of them. */
export class Repertoire {
  readonly experience: Experience;
  /** The calls that rules speak of. */
  readonly patterns: readonly Pattern[];
  private readonly rules: readonly Rule[];
  private readonly examples = new Map<string, Map<string, Examples>>();
  private readonly arbitraries = new Map<object, fc.Arbitrary<GeneratedCall>[]>();

  constructor(experience: Experience, rules: readonly Rule[]) {
    this.experience = experience;
    this.rules = rules;
    this.patterns = rules.flatMap(patternsOf);
  }

  /** A call that was refused for a made-up value shows nothing of the guards. */
  add(call: GeneratedCall, outcome: ToolCall, isPlausible = true): void {
    if (!isPlausible && !wasAccepted(outcome) && !reachedWrapper(outcome)) return;
    const byOutcome = this.examples.get(call.name) ?? new Map<string, Examples>();
    const key = wasAccepted(outcome) ? 'accepted' : outcomeOf(outcome);
    const examples = byOutcome.get(key) ?? {
      wasAccepted: wasAccepted(outcome),
      wasGuarded: outcome.executed === false && !wasAccepted(outcome),
      count: 0,
      calls: [],
    };
    examples.calls[examples.count++ % MOST_EXAMPLES] = call;
    if (byOutcome.size < MOST_OUTCOMES || examples.wasAccepted)
      this.examples.set(call.name, byOutcome.set(key, examples));
  }

  /** Whether a rule makes a call of the second tool depend on an earlier one of the first. */
  arePaired(first: string, second: string): boolean {
    return this.rules.some(
      ({ '~rule': { trigger, clause } }) =>
        'other' in clause && matchesName(clause.other, first) && matchesName(trigger, second),
    );
  }

  examplesOf(tool: string): Examples[] {
    return [...(this.examples.get(tool)?.values() ?? [])];
  }

  /** How often calls of this tool have been refused in this way. */
  timesRefused(outcome: ToolCall): number {
    return this.examples.get(outcome.name)?.get(outcomeOf(outcome))?.count ?? Infinity;
  }

  /** Valid arguments from the schema, with the values that the pattern spells out. */
  draw(name: string, random: fc.Random, pattern?: Pattern): GeneratedCall {
    const { toolbox } = this.experience;
    const allowed = toolbox.argumentsOf(name);
    if (pattern === undefined) return { name, args: allowed.valid.generate(random, undefined).value };
    const known = this.arbitraries.get(allowed) ?? [];
    this.arbitraries.set(allowed, known);
    return (known[this.patterns.indexOf(pattern)] ??= toolbox.callsLike(pattern, [name])).generate(random, undefined)
      .value;
  }
}

/** What one choice of a call has to go by. */
export interface Situation {
  /** The tools that may be called now. */
  available: readonly string[];
  /** The calls of this run. Those of the reply under way have no outcome yet. */
  calls: readonly CallMove[];
}

/** Chooses the calls that a plan leaves open. */
export class Improviser {
  private readonly repertoire: Repertoire;
  private readonly memory: Memory;
  private readonly dice: Dice;
  private readonly random: fc.Random;
  private readonly mistakes: readonly Mistake[];

  constructor(repertoire: Repertoire, memory: Memory, dice: Dice, random: fc.Random, mistakes: readonly Mistake[]) {
    this.repertoire = repertoire;
    this.memory = memory;
    this.dice = dice;
    this.random = random;
    this.mistakes = mistakes.filter((mistake) => mistake !== 'never-stops');
  }

  choose({ like }: OpenMove, situation: Situation): Pick<CallMove, 'call' | 'mistake'> {
    const { dice, repertoire } = this;
    const { toolbox } = repertoire.experience;
    const own = situation.calls.filter(({ call, mistake }) => !mistake && situation.available.includes(call.name));
    const guarded = like === 'guarded' && this.guarded(situation.available);
    if (guarded) return { call: guarded };
    if ((like === 'same' || like === 'varied') && own.length > 0) {
      const { call } = own.at(-1)!;
      return { call: like === 'same' ? call : this.varied(call) };
    }
    const aimed =
      typeof like === 'object' && dice.pick(situation.available.filter((one) => matchesName(like.pattern, one)));
    if (aimed) return { call: this.newCall(aimed) };

    const mistake = dice.chance(0.07) ? dice.pick(this.mistakes) : undefined;
    // A tool may be hidden from the model and still run when it is named.
    const hidden =
      mistake === 'unknown-tool' && dice.pick(toolbox.names.filter((one) => !situation.available.includes(one)));
    if (hidden && dice.chance(0.7)) return { call: this.newCall(hidden), mistake };
    const sequel = !mistake && dice.chance(0.15) && this.goingOn(situation.available, own);
    if (sequel) return { call: sequel };
    let call = this.next(situation.available, own);
    // Now and then a value is sent that is not expected to be accepted.
    for (let tries = 0; tries < 4 && !this.memory.isPlausible(call) && dice.chance(0.75); tries++)
      call = this.next(situation.available, own);
    return mistake ? { call: mistaken(call, mistake, toolbox, dice), mistake } : { call };
  }

  /** The call with one or two other values, or with another shape. */
  varied({ name, args }: ScriptedCall): GeneratedCall {
    const { dice, memory, repertoire, random } = this;
    const call = { name, args };
    const draw = (): GeneratedCall => repertoire.draw(name, random);
    const some = (slots: Part[]): Part[] => {
      const chosen = dice.pick(slots);
      return slots.filter((slot) => slot === chosen || dice.chance(0.15));
    };
    return (dice.chance(0.25) && memory.reshaped(call, dice, draw())) || memory.changed(call, dice, draw, some);
  }

  private next(available: readonly string[], calls: readonly CallMove[]): GeneratedCall {
    const { dice, repertoire } = this;
    const again = (weightOf: (move: CallMove) => number, asItWas: number) => (): GeneratedCall | undefined => {
      const move = dice.weighted(calls, (one, place) => weightOf(one) * 0.9 ** (calls.length - place));
      if (!move) return undefined;
      const hasMovedOn = calls.slice(calls.indexOf(move) + 1).some(({ outcome }) => !outcome || wasAccepted(outcome));
      const mayDiffer = hasMovedOn || !move.outcome || move.outcome.executed || move.outcome.fault;
      return dice.chance(mayDiffer ? asItWas : 0.1) ? (move.call as GeneratedCall) : this.varied(move.call);
    };
    const isFaulted = ({ outcome }: CallMove): number => Number(outcome?.fault !== undefined);
    // A rare refusal is more likely a guard's than a complaint about a made-up value.
    const refusal = ({ call, outcome }: CallMove): number =>
      outcome && !wasAccepted(outcome) && this.memory.isPlausible(call)
        ? 1 / Math.sqrt(repertoire.timesRefused(outcome))
        : 0;
    const change = ({ call, outcome }: CallMove): number =>
      outcome && !wasAccepted(outcome) ? 0 : interestIn(call.name);
    return dice.first([
      [3, again(isFaulted, 0.5)],
      [2, again(refusal, 0.5)],
      [2, again(change, 0.35)],
      [calls.length > 0 ? 2 : 0, () => this.guarded(available)],
      [6, () => this.newCall(this.nextTool(available, calls))],
    ])!;
  }

  /** A call that a guard has refused in some run. What has happened since may let it through. */
  private guarded(available: readonly string[]): GeneratedCall | undefined {
    const kinds = available.flatMap((tool) => this.repertoire.examplesOf(tool)).filter(({ wasGuarded }) => wasGuarded);
    return this.dice.pick(this.dice.pick(kinds)?.calls ?? []);
  }

  /** A call of another tool about the same things as a call that ran, as if that had succeeded. */
  private goingOn(available: readonly string[], calls: readonly CallMove[]): GeneratedCall | undefined {
    const { dice, repertoire } = this;
    const before = dice.weighted(calls, ({ outcome }, place) => {
      const hasFailed = outcome && reachedWrapper(outcome) && !wasAccepted(outcome);
      return (hasFailed ? 4 : !outcome || wasAccepted(outcome) ? 1 : 0) * 0.5 ** (calls.length - place);
    });
    const others = available.filter((tool) => tool !== before?.call.name);
    if (!before || others.length === 0) return undefined;
    const { clues, toolbox } = repertoire.experience;
    const given = new Map(leavesOf(before.call.args).map(({ name, value }) => [clues.nameOf(name), value]));
    const paired = others.filter((tool) => repertoire.arePaired(before.call.name, tool));
    const call = this.newCall((dice.chance(0.6) && dice.pick(paired)) || this.nextTool(others, calls));
    const shared = leavesOf(call.args).filter(({ name }) => given.has(clues.nameOf(name)));
    const args = shared.reduce(
      (soFar, { name, path }) => withPart(soFar, path, given.get(clues.nameOf(name))),
      call.args,
    );
    return toolbox.fits({}, { ...call, args }) ? { ...call, args } : call;
  }

  private nextTool(available: readonly string[], calls: readonly CallMove[]): string {
    return this.dice.weighted(available, (tool) => {
      const times = calls.filter(
        ({ call, outcome }) => call.name === tool && (!outcome || wasAccepted(outcome)),
      ).length;
      const hasWorked = this.repertoire.examplesOf(tool).some((examples) => examples.wasAccepted);
      return times > 0 ? interestIn(tool) / Math.sqrt(times) : Math.max(interestIn(tool) * 2, hasWorked ? 0.7 : 2.5);
    })!;
  }

  private newCall(tool: string): GeneratedCall {
    const { dice, memory, repertoire, random } = this;
    const draw = (): GeneratedCall => repertoire.draw(tool, random);
    const spelt = repertoire.patterns.filter((one) => fieldsOf(one).args !== undefined && matchesName(one, tool));
    const fromExample = (): GeneratedCall | undefined => {
      const examples = dice.weighted(repertoire.examplesOf(tool), (one) =>
        one.wasAccepted ? 1 : 0.5 / Math.sqrt(one.count),
      );
      const changes = ({ value }: Part): boolean => dice.chance(memory.isMadeUp(value) ? 0.55 : 0.25);
      return examples && memory.changed(dice.pick(examples.calls)!, dice, draw, (slots) => slots.filter(changes));
    };
    const fromPattern = (): GeneratedCall => {
      const pattern = dice.pick(spelt)!;
      return memory.filled(repertoire.draw(tool, random, pattern), dice, pattern);
    };
    return dice.first([
      [2, fromExample],
      [spelt.length > 0 ? 3 : 0, fromPattern],
      [3, () => memory.filled(draw(), dice)],
    ])!;
  }
}
