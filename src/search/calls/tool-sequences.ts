import * as fc from 'fast-check';
import type { Pattern } from '../../check/pattern.ts';
import { assertRules, type Rule } from '../../check/rules/rule.ts';
import { readSteps, type Step, type StepNode } from '../../check/sequence/steps.ts';
import { UsageError } from '../../errors/errors.ts';
import { assertInteger, assertOptions } from '../../errors/options.ts';
import { count } from '../../util/format.ts';
import { keeping, picks } from '../args/picks.ts';
import { assertPools, Clues, type Pools } from '../values/clues.ts';
import { breaks, hopedResult, repaired, type World } from './lawful.ts';
import { callSettler, type DrawnCall, drawnCalls, episodes, plotsAgainst, withRepeats } from './episodes.ts';
import { readTools, type Tools } from './read-tools.ts';
import { type GeneratedCall, Toolbox } from './toolbox.ts';

/** What each generated sequence must be like. */
export interface ToolSequenceOptions {
  /** Steps as `toMatchToolSequence` takes them. Every sequence fits. */
  fitting?: readonly Step[];
  /** Every sequence follows these rules. */
  following?: readonly Rule[];
  /** Every sequence breaks this rule, and follows the others in `following`. */
  breaking?: Rule;
  values?: Pools;
  /** By tool: its result, or a function from its arguments to that. Later calls take values from it. */
  results?: Readonly<Record<string, unknown>>;
  /** Defaults to 10. With `fitting`, the steps decide. */
  maxCalls?: number;
}

/** How many times more than it must a `repeat` step is taken, at most. */
const EXTRA_REPEATS = 3;

/** Lists of valid calls whose values recur: free, fitting steps, following rules or breaking one. */
export function toolSequences(tools: Tools, options: ToolSequenceOptions = {}): fc.Arbitrary<GeneratedCall[]> {
  assertOptions(options, ['fitting', 'following', 'breaking', 'values', 'results', 'maxCalls'], 'toolSequences');
  const { fitting, following = [], breaking, values = {}, results = {}, maxCalls = 10 } = options;
  assertRules(following);
  const rules = breaking === undefined ? following : [...following.filter((rule) => rule !== breaking), breaking];
  assertRules(rules);
  assertPools(values);
  assertInteger(maxCalls, 'maxCalls', 1);

  const toolbox = new Toolbox(readTools(tools, 'toolSequences'), rules, values);
  assertOptions(results, toolbox.names, 'results');
  for (const rule of rules) assertUsable(rule, toolbox, results);
  const clues = new Clues(rules, values);
  const resultOf = ({ name, args }: GeneratedCall): unknown => {
    const result = Object.hasOwn(results, name) ? results[name] : hopedResult(name, rules);
    return typeof result === 'function' ? (result as (args: unknown) => unknown)(args) : result;
  };
  const player = (): ((drawn: DrawnCall) => GeneratedCall) => callSettler(toolbox, clues, resultOf);

  if (fitting !== undefined) {
    if (rules.length > 0) throw new UsageError('toolSequences takes either `fitting` or rules, but not both.');
    return callsFitting(readSteps(fitting), toolbox).map((calls) => calls.map(player()));
  }
  const free = fc.array(episodes(toolbox, rules), { minLength: 1, maxLength: Math.ceil(maxCalls / 2), size: 'max' });
  if (rules.length === 0) {
    return free.map((runs) => runs.flat().slice(0, maxCalls).map(player())).filter((calls) => calls.length > 0);
  }

  const partners = rules.flatMap(({ '~rule': { clause } }) => ('other' in clause ? [clause.other] : []));
  const spares = fc.tuple(...partners.map((pattern) => drawnCalls(pattern, toolbox.callsFitting(pattern))));
  const attacks = breaking ? attacksOn(breaking, rules, toolbox) : fc.constant([]);
  const built = fc.tuple(free, spares, attacks).map(([runs, spare, attack]) => {
    const play = player();
    const world: World = {
      rules: rules.filter((rule) => rule !== breaking),
      said: JSON.stringify(Object.values(values)),
      resultOf,
      partnerFor: (pattern) => play(spare[partners.indexOf(pattern)]!),
    };
    const extend = (room: number) => (calls: GeneratedCall[], drawn: DrawnCall) => {
      const longer = calls.length < room ? repaired([...calls, play(drawn)], world) : undefined;
      const isValid = longer?.every((call) => toolbox.fits({}, call));
      return longer && isValid && longer.length <= room ? longer : calls;
    };
    const opening = runs.flat().reduce(extend(Math.max(0, maxCalls - 2 * attack.length)), []);
    const calls = attack.reduce(extend(maxCalls), opening);
    return { calls, isMiss: breaking ? !breaks(calls, breaking, world) : calls.length === 0 };
  });
  // Whether drawn values fail a predicate, or differ from all that came before, is known only afterwards.
  const demand = breaking ? `breaks "${breaking.description}" and follows the other rules` : 'follows the rules';
  const problem = `none of up to ${count(maxCalls, 'call')} ${demand}.`;
  return keeping(built, ({ isMiss }) => (isMiss ? problem : undefined), 'sequences').map(({ calls }) => calls);
}

function assertUsable(rule: Rule, toolbox: Toolbox, results: object): void {
  const { trigger, clause } = rule['~rule'];
  if (clause.kind !== 'never') toolbox.assertKnown(trigger);
  if (clause.kind === 'afterUserSaid') {
    throw new UsageError(`"${rule.description}" is about the user's messages, which a list of calls does not have.`);
  }
  if (!('other' in clause) || !clause.otherKey.label.startsWith('result') || clause.otherKey.names.length > 0) return;
  const unknown = toolbox.matching(clause.other).find((tool) => !Object.hasOwn(results, tool));
  if (unknown) throw new UsageError(`"${rule.description}" reads the result of ${unknown}. Give it in \`results\`.`);
}

/** The calls that end a sequence, and may well break a rule. */
function attacksOn(rule: Rule, rules: readonly Rule[], toolbox: Toolbox): fc.Arbitrary<DrawnCall[]> {
  const { trigger, clause } = rule['~rule'];
  toolbox.assertKnown(trigger);
  const plots: Pattern[][] =
    clause.kind === 'atMost'
      ? [Array.from({ length: clause.limit + 1 }, () => trigger)]
      : [[trigger], ...plotsAgainst(rule, rules, toolbox)];
  return fc.oneof(...plots.map((plot) => withRepeats(plot, (pattern) => toolbox.callsFitting(pattern))));
}

function callsFitting(node: StepNode, toolbox: Toolbox): fc.Arbitrary<DrawnCall[]> {
  if (node.kind === 'call') {
    return fc.tuple(drawnCalls(node.pattern, toolbox.callsFitting(node.pattern)));
  }
  const flat = (parts: DrawnCall[][]): DrawnCall[] => parts.flat();
  if (node.kind === 'repeat') {
    const lengths = { minLength: node.min, maxLength: Math.min(node.max, node.min + EXTRA_REPEATS) };
    return fc.array(callsFitting(node.step, toolbox), lengths).map(flat);
  }
  const parts = node.steps.map((step) => callsFitting(step, toolbox));
  if (node.kind === 'anyOf') return fc.oneof({ withCrossShrink: true }, ...parts);
  if (node.kind === 'list') return fc.tuple(...parts).map(flat);
  return fc
    .tuple(...parts.map((part) => fc.tuple(picks(), part)))
    .map((ranked) => ranked.toSorted(([a], [b]) => a - b).flatMap(([, calls]) => calls));
}
