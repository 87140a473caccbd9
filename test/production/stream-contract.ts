import { text } from 'node:stream/consumers';
import { harness, instrument } from 'tracespec';
import { expect, test, vi } from 'vitest';
import { memoryTraces } from './support.ts';

export async function readUnderInstrument(agent, streamOf) {
  const { traces, sink } = memoryTraces();
  const read = async () => text(streamOf(await instrument(agent, { sinks: [sink] })()));
  const said = await read().catch((error) => error);
  await vi.waitFor(() => expect(traces).toHaveLength(1), { interval: 1 });
  return { said, trace: traces[0] };
}

const HOLDERS = {
  instrument: readUnderInstrument,
  async harness(agent, streamOf) {
    const trace = await harness(agent).tryRun(null);
    return { said: trace.status === 'completed' ? await text(streamOf(trace.output)) : undefined, trace };
  },
};

/**
 * What holds for each kind of stream, under `instrument` and in a harness alike. `agentThat(fails)` gives an agent
 * whose result says "Hello", or fails with "broke". `streamOf` gives the text of that result as a stream.
 */
export function testStreamContract(agentThat, streamOf, expected) {
  test.each(Object.entries(HOLDERS))('%s: the run has all of its work, and it can be read', async (_, hold) => {
    expect(await hold(await agentThat(false), streamOf)).toMatchObject({
      said: 'Hello',
      trace: { status: 'completed', gaps: [], ...expected },
    });
  });

  test.each(Object.entries(HOLDERS))('%s: an error in it fails the run', async (_, hold) => {
    const { trace } = await hold(await agentThat(true), streamOf);
    expect(trace).toMatchObject({ status: 'failed', error: { message: expect.stringContaining('broke') } });
  });
}
