import { conformanceSpec, type ScenarioName } from 'tracespec/conformance';
import { expect, test } from 'vitest';
import { conform, createAgentWith, type Framework, supportTable } from './conform.ts';
import * as aiSdk from './drivers/ai-sdk.ts';
import { langChain, langGraph } from './drivers/langchain.ts';
import * as mastra from './drivers/mastra.ts';
import { mcpTasksV1, mcpTasksV2, mcpV1, mcpV2 } from './drivers/mcp.ts';
import * as openAiAgents from './drivers/openai-agents.ts';

const MCP_LACKS: ScenarioName[] = ['Agent names', 'Pending approval'];

// Wrapped tools take the same path in LangGraph as in LangChain, and in MCP v1 as in v2.
const frameworks: Record<string, Framework> = {
  'AI SDK 7': aiSdk,
  'OpenAI Agents': openAiAgents,
  LangChain: { create: langChain },
  LangGraph: { create: langGraph, variants: ['over HTTP', 'Mock model'] },
  Mastra: mastra,
  'MCP v1': { create: mcpV1, skip: MCP_LACKS, variants: ['over HTTP'] },
  'MCP v2': { create: mcpV2, skip: MCP_LACKS, variants: ['over HTTP', 'with traceTools'] },
  'MCP v1 tasks': { create: mcpTasksV1, skip: MCP_LACKS, variants: ['over HTTP'] },
  'MCP v2 tasks': { create: mcpTasksV2, skip: MCP_LACKS, variants: ['over HTTP'] },
};

conform(frameworks);

test('the support table has no column that neither this file nor compat tests', () => {
  const inCompat = ['AI SDK 6', 'pi-agent-core'];
  expect(supportTable()[0].slice(1).sort()).toEqual([...Object.keys(frameworks), ...inCompat].sort());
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
