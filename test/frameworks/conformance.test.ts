import { readFileSync } from 'node:fs';
import { conformanceSpec, type ScenarioName } from 'tracespec/conformance';
import { describe, expect, test } from 'vitest';
import * as aiSdk from './drivers/ai-sdk.ts';
import { langChain, langGraph } from './drivers/langchain.ts';
import * as mastra from './drivers/mastra.ts';
import { mcpV1, mcpV2 } from './drivers/mcp.ts';
import * as openAiAgents from './drivers/openai-agents.ts';

const VARIANTS = { 'over HTTP': {}, 'with traceTools': { wrapTools: true }, 'Mock model': { mockModel: true } };

interface Framework {
  create: (options: any) => any;
  /** What the framework does not have, as opposed to what tracespec fails at. */
  skip?: ScenarioName[];
  variants?: string[];
}

const MCP_LACKS: ScenarioName[] = ['Agent names', 'Pending approval'];

// Wrapped tools take the same path in LangGraph as in LangChain, and in MCP v1 as in v2.
const frameworks: Record<string, Framework> = {
  'AI SDK': aiSdk,
  'OpenAI Agents': openAiAgents,
  LangChain: { create: langChain },
  LangGraph: { create: langGraph, variants: ['over HTTP', 'Mock model'] },
  Mastra: mastra,
  'MCP v1': { create: mcpV1, skip: MCP_LACKS, variants: ['over HTTP'] },
  'MCP v2': { create: mcpV2, skip: MCP_LACKS, variants: ['over HTTP', 'with traceTools'] },
};

const createAgentWith =
  (create) =>
  ({ url, tools, stream }) =>
    create({
      url: url && `${url}/v1`,
      bodies: Object.fromEntries(tools.map(({ name, execute }) => [name, execute])),
      approvals: tools.some(({ needsApproval }) => needsApproval),
      stream,
    });

/** For each framework, the rows of the table that have tests below. */
const tested: Record<string, Set<string>> = {};

for (const [framework, { create, skip, variants = Object.keys(VARIANTS) }] of Object.entries(frameworks)) {
  tested[framework] = new Set(variants);
  for (const variant of variants) {
    const spec = conformanceSpec({ createAgent: createAgentWith(create), skip, ...VARIANTS[variant] });
    for (const name of Object.keys(spec)) tested[framework].add(name);
    describe(`${framework}, ${variant}`, () => {
      for (const [name, scenario] of Object.entries(spec)) test(name, scenario);
    });
  }
}

test('the support table in the docs says "yes" where there is a test, and nowhere else', () => {
  const page = readFileSync(new URL('../../docs/frameworks.md', import.meta.url), 'utf8');
  const lines = page.split('## Support')[1].split('\n## ')[0].split('\n');
  const cellsOf = (line) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim());
  const [header, , ...rows] = lines.filter((line) => line.startsWith('|')).map(cellsOf);
  const names = Object.keys(frameworks);
  const expected = [...Object.keys(conformanceSpec({ createAgent: () => async () => '' })), 'Mock model'].map((row) => [
    row,
    ...names.map((name) => (tested[name].has(row) ? 'yes' : 'n/a')),
  ]);
  expect([header, ...rows]).toEqual([['', ...names], ...expected]);
});

test('a framework whose adapter is off fails the spec', async () => {
  const createAgent = createAgentWith((options) => aiSdk.create({ ...options, isEnabled: false }));
  const spec = conformanceSpec({ createAgent });
  await expect(spec['Thrown tool']()).rejects.toMatchObject({ name: 'AssertionError' });
  await expect(spec.Stubs()).rejects.toThrow('cannot be applied');
});

test('the spec refuses an option or a scenario that it does not know', () => {
  const createAgent = createAgentWith(aiSdk.create);
  expect(() => conformanceSpec({ createAgent, adapter: [] } as any)).toThrow('Did you mean "adapters"?');
  expect(() => conformanceSpec({ createAgent, skip: ['Stub' as any] })).toThrow('A scenario to skip must be one of');
});
