import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { harness } from 'tracespec';
import { onTestFinished, vi } from 'vitest';
import { post } from '../http/sdk-agents.ts';
import { startProvider } from '../support/provider.ts';

/** A folder for one test's recordings, with no mode set and outside CI. Warnings go to `warn`. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'recordings-'));
  vi.stubEnv('CI', undefined);
  setMode(undefined);
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {});
  onTestFinished(() => {
    warn.mockRestore();
    vi.unstubAllEnvs();
    rmSync(folder, { recursive: true });
  });
  const paths = () => readdirSync(folder).map((name) => join(folder, name));
  return { folder, warn, paths, texts: () => paths().map((path) => readFileSync(path, 'utf8')) };
}

export const setMode = (mode) => vi.stubEnv('TRACESPEC_MODE', mode);

/** What a replay must give again: all but the clock's readings, and the time of tools that ran anew. */
export function replayable({ id: _id, source: _source, startedAt: _at, toolCalls, modelCalls, ...rest }) {
  return {
    ...rest,
    toolCalls: toolCalls.map((call) => ({ ...call, startedAt: 0, durationMs: 0 })),
    modelCalls: modelCalls.map((call) => ({ ...call, startedAt: 0 })),
  };
}

/**
 * Records an agent that posts these bodies and gets these replies, then replays it with others. Gives what the agent
 * got in the replay, or its error, and the file.
 */
export async function exchangeTwice({
  recorded,
  replayed = recorded,
  replies = [] as unknown[],
  settings = {} as any,
}) {
  const { folder, texts, warn } = scratchFolder();
  await using provider = await startProvider(() => {
    const reply = replies[provider.hits - 1] ?? 'Done.';
    return { body: JSON.stringify({ choices: [{ message: { role: 'assistant', content: reply } }] }) };
  });
  const send = (contents, more) =>
    harness(
      async () => {
        const got: unknown[] = [];
        for (const content of contents) {
          const body = { model: 'gpt-4o', messages: [{ role: 'user', content: 'Hi' }], content };
          got.push(JSON.parse(await post(`${provider.url}/v1/chat/completions`, body)).choices?.[0].message.content);
        }
        return got;
      },
      { recording: { folder, ...more } },
    ).tryRun('Hi');
  await send(recorded, settings.onlyInReplay ? {} : settings);
  setMode('replay');
  const run = await send(replayed, settings.onlyInReplay ?? settings);
  return { got: run.error ? stable(run.error.message) : run.output, file: texts().join(), warn };
}

/** A message without what changes from one run to the next. */
export const stable = (message) =>
  message.replace(/\S*recordings-\w+/g, 'folder').replace(/\.[\da-f]{10}-\S+\.json/g, '.json');

/** A model that makes up new ids each time, as a real one does: it looks an order up, then repeats what it found. */
export function lookupModel({ conversation }) {
  const last = conversation.at(-1);
  if (last.role === 'tool') return { text: JSON.stringify(last.result) };
  return { toolCalls: [{ id: `call_${crypto.randomUUID()}`, name: 'find_order', args: { id: '1042' } }] };
}
