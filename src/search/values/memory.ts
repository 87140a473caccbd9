import type { Pattern } from '../../check/pattern.ts';
import type { ScriptedCall } from '../../doubles/script-steps.ts';
import { isList, isRecord } from '../../util/values.ts';
import { isScalar, leavesOf, mapLeaves, type Part, partAt, partsOf, withPart } from '../args/leaves.ts';
import type { GeneratedCall, Toolbox } from '../calls/toolbox.ts';
import type { Dice } from '../dice.ts';
import { ArgumentHistory } from './argument-history.ts';
import { absentKey, Chooser } from './chooser.ts';
import type { Clues } from './clues.ts';
import { positionOf } from './derive.ts';
import { KnownValues } from './known-values.ts';

const WEIGHTS = { input: 1, constant: 1, result: 0.4, refusal: 0.6, prompt: 0.4, argument: 0.1 };
const MOST_TRIES = 4;

/** What the runs of a search have shown of the values that the tools take. */
export class Experience {
  readonly toolbox: Toolbox;
  readonly clues: Clues;
  readonly values: KnownValues;
  private readonly histories = new Map<string, ArgumentHistory>();

  constructor(toolbox: Toolbox, clues: Clues) {
    this.toolbox = toolbox;
    this.clues = clues;
    this.values = new KnownValues(clues);
  }

  /** With `args`, there is one history for each choice of the call's enums, since an amount depends on its unit. */
  historyOf(tool: string, argument: string, args?: unknown): ArgumentHistory {
    const chosen = leavesOf(args).filter(({ name }) => this.choicesOf(tool, name));
    const key = [tool, argument, ...chosen.map(({ value }) => value)].join(' ');
    if (!this.histories.has(key)) this.histories.set(key, new ArgumentHistory(this.clues.nameOf(argument)));
    return this.histories.get(key)!;
  }

  choicesOf(tool: string, argument: string): readonly unknown[] | undefined {
    return this.toolbox.has(tool) ? this.toolbox.argumentsOf(tool).choices.get(argument) : undefined;
  }

  /** Whether a value is one of the few that an argument takes, as opposed to free text, an amount or a fresh id. */
  isNotable(tool: string, argument: string, value: unknown): boolean {
    const history = this.historyOf(tool, argument);
    return (
      typeof value === 'string' &&
      (history.takesAnyText ? history.fromInput : history.accepted).slice(0, 6).includes(value)
    );
  }
}

/** Gives the calls of one run values that hang together, as those of a conversation about one order do. */
export class Memory {
  private readonly experience: Experience;
  private readonly values: KnownValues;
  /** What the model itself has sent. An echo of it tells nothing new. */
  private readonly sent = new Set<unknown>();
  /** How each value was chosen, by tool, argument and value. */
  private readonly ways = new Map<string, string>();

  constructor(experience: Experience) {
    this.experience = experience;
    this.values = new KnownValues(experience.clues);
    for (const constant of experience.clues.constants) this.values.add(constant, WEIGHTS.constant);
  }

  /** Takes the values in what the model is shown: the input, or the prompt and the tools' descriptions. */
  read(data: unknown, kind: 'input' | 'prompt'): void {
    this.values.read(data, kind, WEIGHTS[kind]);
  }

  /** Whether a value is a text that nothing but the model has brought up in this run. */
  isMadeUp(value: unknown): boolean {
    return typeof value === 'string' && this.values.all.get(value)?.isMadeUp !== false;
  }

  /** Whether each text in a call is one that its argument may be expected to take. */
  isPlausible({ name: tool, args }: ScriptedCall): boolean {
    return leavesOf(args).every(({ name, value }) => {
      const history = this.experience.historyOf(tool, name);
      if (
        typeof value !== 'string' ||
        history.takesAnyText ||
        positionOf(value) ||
        this.experience.choicesOf(tool, name)
      )
        return true;
      const known = this.values.all.get(value);
      if (known) return history.fitOf(known) > 0 || history.accepted.length === 0;
      const earlier = this.experience.values.all.get(value);
      return earlier
        ? history.fitOf(earlier) > 0 && history.rateOf(absentKey(value)) > 0.3
        : history.accepted.includes(value);
    });
  }

  noteCall({ args }: ScriptedCall): void {
    this.values.time++;
    for (const { value } of leavesOf(args)) {
      this.sent.add(value);
      if (this.values.all.has(value as string)) this.values.add(value, 0);
    }
  }

  /** `answer` is the result of an accepted call, or the refusal of another. */
  noteOutcome({ name: tool, args }: GeneratedCall, wasAccepted: boolean, answer: unknown): void {
    const { values, experience } = this;
    for (const { name, value } of leavesOf(args)) {
      const present = values.all.get(value as string);
      const known = present ?? experience.values.all.get(value as string);
      const history = experience.historyOf(tool, name, typeof value === 'number' ? args : undefined);
      const way = this.ways.get(`${tool} ${name} ${String(value)}`);
      history.add(value, known, [way, known && (present ? value : absentKey(value))], wasAccepted);
      if (!wasAccepted) continue;
      if (present?.weight === WEIGHTS.input && !history.fromInput.includes(value)) history.fromInput.push(value);
      history.takesAnyText ||=
        typeof value === 'string' &&
        way === 'by drawn' &&
        !known &&
        experience.toolbox.fits(
          {},
          { name: tool, args: mapLeaves(args, (leaf) => (leaf === value ? `${value}?` : leaf)) },
        );
      values.add(value, WEIGHTS.argument, [experience.clues.nameOf(name)], known?.tags, !known || known.isMadeUp);
    }
    const isEcho = (value: unknown): boolean => this.sent.has(value);
    if (!wasAccepted) return values.read(answer, 'refusal', WEIGHTS.refusal, isEcho);
    values.time++;
    experience.values.time++;
    values.read(answer, tool, WEIGHTS.result, isEcho);
    experience.values.read(answer, tool, WEIGHTS.result, isEcho);
  }

  /** A drawn call, with known and derived values in place of its own wherever the schema and the pattern allow. */
  filled(call: GeneratedCall, dice: Dice, pattern: Pattern = {}): GeneratedCall {
    const short = partsOf(call.args).reduceRight((soFar, { path, value }) => {
      const other = isList(value) &&
        value.length > 1 &&
        dice.chance(0.7) && { ...soFar, args: withPart(soFar.args, path, value.slice(0, 1)) };
      return other && this.experience.toolbox.fits(pattern, other) ? other : soFar;
    }, call);
    return this.slotsOf(short.args).reduce((soFar, slot) => this.withValue(soFar, slot, dice, pattern), short);
  }

  /** A call with other values in the slots that `changes` picks. `draw` gives a new call of the same tool. */
  changed(
    call: GeneratedCall,
    dice: Dice,
    draw: () => GeneratedCall,
    changes: (slots: Part[]) => readonly Part[],
  ): GeneratedCall {
    return changes(this.slotsOf(call.args)).reduce((soFar, slot) => this.withValue(soFar, slot, dice, {}, draw), call);
  }

  /** A call with a field more or less, or with a longer or shorter list. Nothing, if its schema allows none. */
  reshaped(call: GeneratedCall, dice: Dice, drawn: GeneratedCall): GeneratedCall | undefined {
    const shapes = [
      ...partsOf(call.args).flatMap(({ path, value }) => [
        ...(path.length > 0 ? [withPart(call.args, path, undefined)] : []),
        ...(isList(value) && value.length > 0 ? [withPart(call.args, path, [...value, dice.pick(value)])] : []),
      ]),
      ...partsOf(this.filled(drawn, dice).args).flatMap(({ path, value }) => {
        const own = partAt(call.args, path);
        if (isList(own) && isList(value)) return [withPart(call.args, path, [...own, ...value.slice(0, 1)])];
        return own === undefined && isRecord(partAt(call.args, path.slice(0, -1)))
          ? [withPart(call.args, path, value)]
          : [];
      }),
    ];
    const asOption = (args: unknown) => (): GeneratedCall | undefined =>
      this.experience.toolbox.fits({}, { ...call, args }) ? { ...call, args } : undefined;
    return dice.first(shapes.slice(0, 40).map((args) => [1, asOption(args)]));
  }

  /** The scalars, and the lists and objects that a pool has whole values for. */
  private slotsOf(args: unknown): Part[] {
    const isSlot = ({ name, value }: Part): boolean =>
      isScalar(value) ||
      (this.experience.clues.poolOf(name) ?? []).some((whole) => !isScalar(whole) && isList(whole) === isList(value));
    // Amounts come last, since they depend on the rest.
    const isAmount = ({ value }: Part): number => Number(typeof value === 'number');
    return partsOf(args, isSlot)
      .filter(isSlot)
      .sort((a, b) => isAmount(a) - isAmount(b));
  }

  private withValue(
    call: GeneratedCall,
    slot: Part,
    dice: Dice,
    pattern: Pattern,
    draw?: () => GeneratedCall,
  ): GeneratedCall {
    const drawn = (): unknown => (draw ? partAt(draw().args, slot.path) : slot.value);
    for (let tries = 0; tries < MOST_TRIES; tries++) {
      const { value, way } = this.choose(call, slot, dice, drawn, !draw);
      const other = { name: call.name, args: withPart(call.args, slot.path, value) };
      if (value === slot.value ? draw : !this.experience.toolbox.fits(pattern, other)) continue;
      if (way) this.ways.set(`${call.name} ${slot.name} ${String(value)}`, way);
      return other;
    }
    const other = { name: call.name, args: withPart(call.args, slot.path, drawn() ?? slot.value) };
    return draw && this.experience.toolbox.fits(pattern, other) ? other : call;
  }

  private choose(
    { name: tool, args }: GeneratedCall,
    slot: Part,
    dice: Dice,
    drawn: () => unknown,
    isDrawn: boolean,
  ): { value: unknown; way?: string } {
    const { clues, values: earlier } = this.experience;
    const { value } = slot;
    const name = clues.nameOf(slot.name);
    if (clues.mustBeGrounded(slot.name) && dice.chance(0.2)) return { value: drawn() ?? value, way: 'by drawn' };
    const pool = clues.poolOf(slot.name);
    if (pool) {
      const named = [...this.values.all.values()].filter(({ names }) => names.has(name));
      const latest = named.toSorted((a, b) => a.time - b.time).at(-1);
      return {
        value: latest && dice.chance(0.6) ? latest.value : dice.pick([...pool, ...named.map((one) => one.value)]),
      };
    }
    if (typeof value === 'boolean' && !isDrawn) return { value: !value };
    if (typeof value !== 'string' && typeof value !== 'number') return { value: drawn() ?? value };
    const choices = this.experience.choicesOf(tool, slot.name);
    if (choices && dice.chance(0.8)) return { value: dice.pick(choices) };
    const history = this.experience.historyOf(tool, slot.name, typeof value === 'number' ? args : undefined);
    return new Chooser({ value, isDrawn, history }, dice, this.values, earlier).choose(drawn);
  }
}
