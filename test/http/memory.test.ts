import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { harness, instrument } from 'tracespec';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openaiChat } from '../../src/formats/index.ts';
import { writeBody } from '../support/formats.ts';
import { ask, user } from './sdk-agents.ts';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

const [TURNS, RESULT_BYTES] = [60, 40_000];
const HISTORY_BYTES = TURNS * RESULT_BYTES;

function heldBytes() {
  collectGarbage();
  collectGarbage();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

const runners = {
  harness: (agent) => harness(agent, { limits: { modelCalls: Infinity } }).run('Go'),
  instrument: (agent) => instrument(agent)('Go'),
};

// A copy of each request's history would come to 30 times the history.
test.each([
  ['harness', 'a new id', (turn) => `call_${turn}`],
  ['instrument', 'a new id', (turn) => `call_${turn}`],
  ['instrument', 'the same id', () => 'call'],
])('%s holds a long history a few times, and then lets go, where each call has %s', async (runner, _, idOf) => {
  let turn = 0;
  onTestFinished(() => void vi.unstubAllGlobals());
  vi.stubGlobal('fetch', async () => {
    // The second call is never answered.
    const toolCalls = [idOf(turn), `lost_${turn}`].map((id) => ({ id, name: 'read', argsText: '{}' }));
    const usage = { inputTokens: 1, outputTokens: 1 };
    return new Response(writeBody(openaiChat, { id: 'r', model: 'gpt-4o', text: '', toolCalls, usage }));
  });
  const timers: NodeJS.Timeout[] = [];
  onTestFinished(() => timers.forEach(clearInterval));
  const agentFor = (turns) => async () => {
    timers.push(setInterval(() => {}, 1e6));
    const messages: object[] = [user('Go')];
    for (turn = 0; turn < turns; turn++) {
      const { message } = JSON.parse(await ask({ url: 'http://127.0.0.1:9' }, messages)).choices[0];
      messages.push(message, { role: 'tool', tool_call_id: idOf(turn), content: `${turn} `.padEnd(RESULT_BYTES, 'x') });
    }
    atLastTurn = heldBytes();
  };

  let atLastTurn = 0;
  await runners[runner](agentFor(2));
  const before = heldBytes();
  await runners[runner](agentFor(TURNS)).then(() => {});
  expect(atLastTurn - before).toBeLessThan(6 * HISTORY_BYTES);
  await vi.waitFor(() => expect(heldBytes() - before).toBeLessThan(HISTORY_BYTES / 2));
});
