// Compiled and never run. Apart from types.ts, because the SDK's own declarations need skipLibCheck.
import { tool } from 'ai';
import { harness } from 'tracespec';
import { z } from 'zod';
import { expect } from './host.js';

const inputSchema = z.object({ city: z.string(), days: z.number().optional() });
const tools = {
  weather: tool({ inputSchema, execute: async ({ city }) => ({ city, degrees: 21 }) }),
  confirm: tool({ inputSchema }),
};

export async function aiSdkTools() {
  const run = await harness((_input: string, context) => context.tools satisfies typeof tools, { tools }).run('Hello');
  expect(run).toHaveCalledTool('weather', { city: /^O/, days: (days) => days !== 0 }, { result: { degrees: 21 } });
  expect(run).toHaveCalledTool('confirm', { city: 'Oslo' });
  // @ts-expect-error
  expect(run).toHaveCalledTool('wether');
  // @ts-expect-error
  expect(run).toHaveCalledTool('weather', { days: '3' });
  // @ts-expect-error
  expect(run).toHaveCalledTool('weather', {}, { result: { degrees: 'warm' } });
}
