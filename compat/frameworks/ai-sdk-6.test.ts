import 'tracespec/vitest';
import { createOpenAI } from '@ai-sdk/openai';
import * as ai from 'ai';
import { instrument } from 'tracespec';
import { plan, startPlannedModel } from 'tracespec/conformance';
import { expect, test } from 'vitest';
import { aiSdkAgent, approvalTests } from '../../test/frameworks/approval-contract.ts';
import { brief } from '../../test/frameworks/brief.ts';
import { conform } from '../../test/frameworks/conform.ts';
import * as aiSdk from '../../test/frameworks/drivers/ai-sdk.ts';

// It shows a mock model's reply only after that reply's tools have run, so these two see their calls in another order.
conform({ 'AI SDK 6': { create: aiSdk.create, skipWhenMocked: ['Invalid arguments', 'Agent names'] } });

const model = createOpenAI({ apiKey: 'none', baseURL: 'http://127.0.0.1:9/v1' }).chat('gpt-4o');
for (const method of ['generateText', 'streamText'])
  approvalTests(method, aiSdkAgent(ai, model, method), { edits: true });

test('in production, where no tool is wrapped, a call has its real outcome', async () => {
  const provider = await startPlannedModel();
  const bodies = { lookup: () => 'found', explode: () => Promise.reject(new Error('full')), refund() {} };
  const ask = aiSdk.create({ url: `${provider.url}/v1`, bodies, stream: false });
  const traces: unknown[] = [];
  const agent = instrument(ask, { sinks: [{ onTrace: (trace) => void traces.push(trace) }] });
  await agent(plan([{ name: 'lookup', args: { id: 1 } }, { name: 'explode' }]));
  await provider.close();
  await expect.poll(() => traces.map(brief)).toEqual([['lookup ok true', 'explode error true']]);
});
