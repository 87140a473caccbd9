import { setTimeout as sleep } from 'node:timers/promises';
import { assertAdapters } from '../adapters/api/define.ts';
import type { Adapter } from '../adapters/api/index.ts';
import { UsageError } from '../errors/errors.ts';
import { assertFunction, assertOneOf, assertOptions } from '../errors/options.ts';
import { harness } from '../harness/harness.ts';
import { preview } from '../redact/preview.ts';
import { traceTools } from '../runtime/tools.ts';
import { isList } from '../util/values.ts';
import { type PlannedModel, startPlannedModel } from './planned-model.ts';
import { type Build, scenarios } from './scenarios.ts';

/** The name of one scenario of the conformance spec. */
export type ScenarioName = keyof typeof scenarios;

/** A tool that the agent under test must be given. */
export interface ConformanceTool {
  name: string;
  description: string;
  inputSchema: { type: 'object'; properties: Record<string, { type: 'number' }>; required: string[] };
  execute: (args: never) => Promise<unknown>;
  /** The agent must stop before this tool and wait for a person, who never answers. */
  needsApproval: boolean;
}

/** What the agent of one scenario is made from. */
export interface AgentSetup {
  /** The origin of the planned model. `undefined` under `mockModel`. */
  url: string | undefined;
  tools: ConformanceTool[];
  /** Whether the agent must stream its model's replies. */
  stream: boolean;
}

/** Answers a prompt with the model's last text. */
export type ConformanceAgent = (prompt: string) => Promise<unknown>;

/** What `conformanceSpec` takes. */
export interface ConformanceOptions {
  /**
   * Builds an agent named `lead` in the framework. Besides `tools` it needs `delegate`, which takes `{ input }` and
   * gives that prompt to a sub-agent named `clerk`.
   */
  createAgent: (setup: AgentSetup) => ConformanceAgent | Promise<ConformanceAgent>;
  adapters?: readonly Adapter[] | undefined;
  /** No server is started: the agent uses the framework's own mock model, which answers with `plannedReply`. */
  mockModel?: boolean | undefined;
  /** The tools' bodies are also wrapped by `traceTools`, and each call must still count once. */
  wrapTools?: boolean | undefined;
  /** The scenarios for what the framework does not have. */
  skip?: readonly ScenarioName[] | undefined;
}

/** The scenarios that an adapter must pass, by name. Each rejects with an `AssertionError` if the adapter fails it. */
export function conformanceSpec(options: ConformanceOptions): Record<string, () => Promise<void>> {
  const names = Object.keys(scenarios) as ScenarioName[];
  assertOptions(options ?? null, ['createAgent', 'adapters', 'mockModel', 'wrapTools', 'skip'], 'conformanceSpec');
  const { createAgent, adapters, mockModel = false, wrapTools = false, skip = [] } = options;
  assertFunction(createAgent, 'createAgent');
  assertAdapters(adapters);
  assertOneOf(mockModel, [true, false], 'mockModel');
  assertOneOf(wrapTools, [true, false], 'wrapTools');
  if (!isList(skip)) throw new UsageError(`skip must be a list of scenario names, but is ${preview(skip)}.`);
  for (const name of skip) assertOneOf(name, names, 'A scenario to skip');

  async function runScenario(name: ScenarioName): Promise<void> {
    const model = mockModel ? undefined : await startPlannedModel();
    try {
      await scenarios[name](builderFor(options, model));
    } finally {
      await model?.close();
    }
  }
  const kept = names.filter((name) => !skip.includes(name));
  return Object.fromEntries(kept.map((name) => [name, () => runScenario(name)]));
}

function builderFor({ createAgent, adapters, wrapTools }: ConformanceOptions, model: PlannedModel | undefined): Build {
  return async ({ stream = false, approvals = false } = {}) => {
    const ran: number[] = [];
    // A larger id takes longer, so that parallel calls end out of order.
    async function find({ id }: { id: number }): Promise<unknown> {
      await sleep(id);
      ran.push(id);
      return { found: id };
    }
    const bodies = { lookup: find, refund: find, explode: () => Promise.reject(new RangeError('the disk is full')) };
    const tools = Object.entries(wrapTools ? traceTools(bodies) : bodies).map(([name, execute]): ConformanceTool => {
      const properties: ConformanceTool['inputSchema']['properties'] =
        name === 'explode' ? {} : { id: { type: 'number' } };
      const inputSchema = { type: 'object' as const, properties, required: Object.keys(properties) };
      return {
        name,
        description: `The ${name} tool.`,
        inputSchema,
        execute,
        needsApproval: approvals && name === 'refund',
      };
    });
    const ask = await createAgent({ url: model?.url, tools, stream });
    return { agent: harness((prompt: string) => ask(prompt), { adapters }), ran, model };
  };
}
