import { tool } from '@langchain/core/tools';
import { MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';

const search = tool(async () => ['a page'], { name: 'search', schema: z.object({ query: z.string() }) });
const model = new ChatOpenAI({ model: 'gpt-4o', apiKey: 'unused' }).bindTools([search]);
const graph = new StateGraph(MessagesAnnotation)
  .addNode('think', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode('tools', new ToolNode([search]))
  .addEdge(START, 'think')
  .addConditionalEdges('think', toolsCondition)
  .addEdge('tools', 'think')
  .compile();

const searches = { toolCalls: [{ name: 'search', args: { query: 'tides' } }] };
const agent = harness((content: string) => graph.invoke({ messages: [{ role: 'user', content }] }), {
  script: [searches, searches, { text: 'The moon does it.' }],
});

test('the graph goes on after a timeout', async () => {
  const run = await agent.run('What causes tides?', { faults: [{ tool: 'search', call: 1, kind: 'timeout' }] });
  expect(run).toMatchToolSequence([
    { name: 'search', status: 'error' },
    { name: 'search', status: 'ok' },
  ]);
});
