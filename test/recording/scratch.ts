import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';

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

/** A message without what changes from one run to the next. */
export const stable = (message) =>
  message.replace(/\S*recordings-\w+/g, 'folder').replace(/\.[\da-f]{10}-\S+\.json/g, '.json');

/** A model that makes up new ids each time, as a real one does: it looks an order up, then repeats what it found. */
export function lookupModel({ conversation }) {
  const last = conversation.at(-1);
  if (last.role === 'tool') return { text: JSON.stringify(last.result) };
  return { toolCalls: [{ id: `call_${crypto.randomUUID()}`, name: 'find_order', args: { id: '1042' } }] };
}
