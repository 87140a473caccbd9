import type * as fc from 'fast-check';
import { assertRules, type Rule } from '../../check/rules/rule.ts';
import { type Script, type ScriptStep, stepResponse } from '../../doubles/script.ts';
import { UsageError } from '../../errors/errors.ts';
import { assertInteger, assertOneOf, assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import type { Run } from '../../runtime/run.ts';
import { isList } from '../../util/values.ts';
import { assertPools, type Clues, cluesFrom, hintsIn, literalsIn, type Pools, withLearned } from '../calls/clues.ts';
import { readTools, type Schemas, Toolbox, type Tools } from '../calls/toolbox.ts';
import { withGuidedSource, type DrawFactory, type Source, type Target } from '../source.ts';
import { improvise, type Mistake, MISTAKES, type Plan, plans, type Player, type Reply, USUAL_CALLS } from './plan.ts';
import { type PlayedCall, replay, simplerCalls } from './shrink.ts';

/** What a generated model knows, and what it may do. */
export interface ModelScriptOptions {
  values?: Pools;
  /** Rules to aim at. `checkAgent` adds those of the harness. */
  rules?: readonly Rule[];
  /** Defaults to all of them. `[]` is a model whose calls are all well formed, and which stops. */
  mistakes?: readonly Mistake[];
  /** Defaults to 12, or as many as it takes to go past an `atMost` rule. */
  maxCalls?: number;
  /** The final answer. Defaults to `Done`. */
  text?: string;
}

type Settings = Required<Omit<ModelScriptOptions, 'maxCalls'>> & { maxCalls: number | undefined };

/** Scripts for a model that may do anything with these tools. Each ends in a reply that repeats, so none runs out. */
export function modelScripts(tools: Tools, options: ModelScriptOptions = {}): fc.Arbitrary<Script> {
  const settings = readOptions(options);
  const { values, rules, mistakes, maxCalls, text } = settings;
  const schemas = readTools(tools, 'modelScripts');
  const toolbox = new Toolbox(schemas, rules, values);
  const clues = cluesFrom(rules, values);

  const scripts = plans(toolbox, rules, mistakes, { minEpisodes: 0, maxCalls, named: [] }).map((plan): Script => {
    const player = improvise(plan, toolbox, clues);
    const steps: ScriptStep[] = [];
    while (steps.at(-1)?.repeat !== Infinity) steps.push(player([]) ?? { text, repeat: Infinity });
    // An agent may rightly stop before the model does.
    return steps.map((step) => (step.repeat === Infinity ? step : { ...step, optional: true }));
  });
  return withGuidedSource(scripts, (target) => scriptSource(schemas, settings, target));
}

function readOptions(options: ModelScriptOptions): Settings {
  assertOptions(options, ['values', 'rules', 'mistakes', 'maxCalls', 'text'], 'modelScripts');
  const { values = {}, rules = [], mistakes = MISTAKES, maxCalls, text = 'Done' } = options;
  assertPools(values);
  assertRules(rules);
  if (!isList(mistakes)) throw new UsageError(`mistakes must be a list, but is ${preview(mistakes)}.`);
  for (const mistake of mistakes) assertOneOf(mistake, MISTAKES, 'A mistake');
  if (maxCalls !== undefined) assertInteger(maxCalls, 'maxCalls', 1);
  if (typeof text !== 'string') throw new UsageError(`text must be a string, but is ${preview(text)}.`);
  return { values, rules, mistakes, maxCalls, text };
}

/** Aims at the rules and at what the check mentions, and takes the schemas that were not given from the agent's own requests. */
function scriptSource(given: Schemas, own: Settings, target: Target): Source<Script> {
  // A long run of calls would meet the user's limit, and the agent would be blamed for it.
  const { values, mistakes, maxCalls = target.limitsCalls ? USUAL_CALLS : undefined, text } = own;
  const rules = [...new Set([...own.rules, ...target.rules])];
  const constants = target.check ? literalsIn(String(target.check)) : [];
  const named = [...given.keys()].filter((tool) => constants.includes(tool));
  let clues = cluesFrom(
    rules,
    values,
    constants.filter((constant) => typeof constant === 'number'),
  );
  const schemas = new Map(given);
  const prepare = (): [Toolbox, fc.Arbitrary<Plan>] => {
    const made = new Toolbox(schemas, rules, values);
    return [made, plans(made, rules, mistakes, { minEpisodes: 3, maxCalls, named })];
  };
  let [toolbox, drawn] = prepare();

  return {
    draw(random, attempt) {
      // A run without calls is enough to see the schemas that the agent offers.
      const isProbe = attempt === 1 && [...schemas.values()].includes(undefined);
      const plan = isProbe ? { moves: [], isEndless: false } : drawn.generate(random, undefined).value;
      return drawOf((known) => improvise(plan, toolbox, known), { toolbox, clues, text });
    },
    learn({ tools, toolCalls }) {
      clues = withLearned(clues, toolCalls);
      const found = tools.filter(({ name, inputSchema }) => inputSchema && schemas.has(name) && !schemas.get(name));
      for (const { name, inputSchema } of found) schemas.set(name, inputSchema);
      if (found.length > 0) [toolbox, drawn] = prepare();
    },
  };
}

function drawOf(
  playerFor: (clues: Clues) => Player,
  setting: { toolbox: Toolbox; clues: Clues; text: string },
): DrawFactory<Script> {
  const { toolbox, text } = setting;
  return () => {
    let { clues } = setting;
    const replies: Reply[] = [];
    let answers = 0;
    let results = (): unknown[] => [];

    function attach(run: Run, input: unknown): void {
      clues = { ...clues, hints: [...clues.hints, ...hintsIn(input)] };
      const player = playerFor(clues);
      const refuse = run.modelDouble!;
      const { collector } = run;
      let served = 0;
      results = () =>
        collector.calls
          .filter((entry) => entry.wasRequested)
          .map((entry) => (entry.status === 'ok' ? entry.result : undefined));

      run.modelDouble = (request) => {
        const { format, read, url } = request;
        if (!format || !read) return refuse(request);
        const endless = replies.at(-1)?.repeat ? replies.at(-1) : undefined;
        const reply = endless ?? player(results());
        if (!reply) answers++;
        else if (!endless) replies.push(reply);
        return stepResponse(reply ?? { text }, ++served, format, { ...read, url });
      };
    }

    function calls(): PlayedCall[] {
      const returned = results();
      return replies
        .flatMap(({ toolCalls, repeat }, reply) => toolCalls.map((call) => ({ call, reply, isEndless: !!repeat })))
        .map((one, index) => ({ ...one, result: returned[index] }));
    }

    return {
      value: [{ text }],
      attach,
      played: () =>
        replies.at(-1)?.repeat ? replies : [...replies, answers > 1 ? { text, repeat: Infinity } : { text }],
      *simpler() {
        for (const other of simplerCalls(calls(), toolbox, clues)) yield drawOf(() => replay(other), setting);
      },
    };
  };
}
