import * as fc from 'fast-check';
import { assertRules, type Rule } from '../../check/rules/rule.ts';
import { assertScript, type Script } from '../../doubles/script.ts';
import type { ScriptedCall, ScriptedReply } from '../../doubles/script-steps.ts';
import { UsageError } from '../../errors/errors.ts';
import { assertInteger, assertOneOf, assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import { isList } from '../../util/values.ts';
import { picks } from '../args/picks.ts';
import { callSettler, type DrawnCall, episodes } from '../calls/episodes.ts';
import { readTools, type Schemas, type Tools } from '../calls/read-tools.ts';
import { Toolbox } from '../calls/toolbox.ts';
import { Dice } from '../dice.ts';
import { withGuidance } from '../source.ts';
import { assertPools, Clues, type Pools } from '../values/clues.ts';
import { PLAIN_ANSWER } from './answers.ts';
import { mistaken } from './mistakes.ts';
import { type Mistake, MISTAKES } from './moves.ts';

/** What a generated model knows, and what it may do. */
export interface ModelScriptOptions {
  values?: Pools;
  /** Rules to aim at. `checkAgent` adds those of the harness. */
  rules?: readonly Rule[];
  /** Defaults to all of them. `[]` is a model whose calls are all well formed, and which stops. */
  mistakes?: readonly Mistake[];
  /** In one run. By default the search decides, and makes enough to go past an `atMost` rule. */
  maxCalls?: number;
  /** The answer without calls. Defaults to `Done`, or to JSON that fits the schema which the request asks for. */
  text?: string;
  /** Steps with `when`, for the requests that need an answer of your own, such as a router's. */
  answers?: readonly ScriptedReply[];
}

export interface ModelSettings extends Required<Omit<ModelScriptOptions, 'maxCalls' | 'text'>> {
  schemas: Schemas;
  /** Whether it may call any tool that a request offers. */
  takesOffered: boolean;
  maxCalls: number | undefined;
  text: string | undefined;
}

/** How long a script is where nothing calls for more. */
export const USUAL_CALLS = 12;
/** The rest of a longer script shares one reply, or the agent's cap on steps would end the run first. */
const MOST_REPLIES = 9;

/**
 * Scripts for a model that may do anything with these tools. Each ends in a reply that repeats, so none runs out.
 * With `'offered'`, which only `checkAgent` takes, the tools are all those that the agent's requests offer.
 */
export function modelScripts(tools: Tools | 'offered', options: ModelScriptOptions = {}): fc.Arbitrary<Script> {
  const settings = readSettings(tools, options);
  return withGuidance(settings.takesOffered ? fc.constant(null).map(refuseOffered) : plainScripts(settings), {
    model: settings,
  });
}

function refuseOffered(): never {
  throw new UsageError(
    "modelScripts('offered') works only as the `script` of checkAgent. Elsewhere, give it the tools.",
  );
}

function readSettings(tools: unknown, options: ModelScriptOptions): ModelSettings {
  assertOptions(options, ['values', 'rules', 'mistakes', 'maxCalls', 'text', 'answers'], 'modelScripts');
  const { values = {}, rules = [], mistakes = MISTAKES, maxCalls, text, answers = [] } = options;
  assertPools(values);
  assertRules(rules);
  if (!isList(mistakes)) throw new UsageError(`mistakes must be a list, but is ${preview(mistakes)}.`);
  for (const mistake of mistakes) assertOneOf(mistake, MISTAKES, 'A mistake');
  if (maxCalls !== undefined) assertInteger(maxCalls, 'maxCalls', 1);
  if (text !== undefined && typeof text !== 'string')
    throw new UsageError(`text must be a string, but is ${preview(text)}.`);
  assertScript(answers);
  const odd = answers.find(({ when, fault, toolCalls }) => !when || fault || toolCalls);
  if (odd)
    throw new UsageError(`Each of answers must be { when, text } or { when, json }, but one is ${preview(odd)}.`);
  const takesOffered = tools === 'offered';
  const schemas = takesOffered ? new Map() : readTools(tools, 'modelScripts');
  return { schemas, takesOffered, values, rules, mistakes, maxCalls, text, answers };
}

function plainScripts({
  schemas,
  values,
  rules,
  mistakes,
  maxCalls,
  text = PLAIN_ANSWER,
  answers,
}: ModelSettings): fc.Arbitrary<Script> {
  const toolbox = new Toolbox(schemas, rules, values);
  const clues = new Clues(rules, values);
  const ofCalls = mistakes.filter((mistake) => mistake !== 'never-stops');

  function scriptOf(runs: DrawnCall[][], pick: number): Script {
    const settle = callSettler(toolbox, clues, () => undefined);
    const replies: ScriptedCall[][] = [];
    for (const drawn of runs.flat().slice(0, maxCalls ?? Math.max(USUAL_CALLS, runs[0]?.length ?? 0))) {
      // Picks shrink towards 0, which is a well-formed call in a reply of its own.
      const mistake = drawn.pick % 8 === 7 ? ofCalls[(drawn.pick >> 3) % ofCalls.length] : undefined;
      if (replies.length === 0 || (drawn.pick % 3 < 2 && replies.length < MOST_REPLIES)) replies.push([]);
      replies.at(-1)!.push(mistake ? mistaken(drawn.call, mistake, toolbox, new Dice(drawn.pick)) : settle(drawn));
    }
    const isEndless = mistakes.includes('never-stops') && pick % 5 === 4 && replies.length > 0;
    return [
      ...answers.map((step) => ({ ...step, repeat: Infinity })),
      // An agent may rightly stop before the model does.
      ...replies.map((toolCalls) => ({ toolCalls, optional: true })),
      { ...(isEndless ? { toolCalls: replies.at(-1)!.slice(-1) } : { text }), repeat: Infinity },
    ];
  }
  const runs = fc.array(episodes(toolbox, rules), { maxLength: Math.ceil((maxCalls ?? USUAL_CALLS) / 2), size: 'max' });
  return fc.tuple(runs, picks()).map(([drawn, pick]) => scriptOf(drawn, pick));
}
