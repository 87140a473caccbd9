import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { afterAll } from 'vitest';
import { isBefore } from '../../src/trace/trace.ts';

/** For each call, the calls that came before it. */
export const stagesOf = ({ toolCalls }) =>
  toolCalls.map((call) => toolCalls.flatMap((other, index) => (isBefore(other, call) ? [index] : [])));

export const jsonl = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join('');

/** A folder for one test file. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'tracespec-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  return {
    save: (name, content) => {
      writeFileSync(join(folder, name), content);
      return join(folder, name);
    },
    shorten: (message) => message.replaceAll(folder + sep, ''),
  };
}

export const EPOCH = 1_800_000_000_000;

/** A span as an SDK dumps it. Times are milliseconds into the run. */
export function span(id, parent, [start, end], attributes, more = {}) {
  const time = (ms) => [Math.floor((EPOCH + ms) / 1000), Math.round((ms % 1000) * 1e6)];
  return {
    traceId: 't',
    spanId: id,
    parentSpanId: parent,
    name: id,
    startTime: time(start),
    endTime: time(end),
    attributes,
    ...more,
  };
}

export const agentSpan = (more = {}) => ({ 'gen_ai.operation.name': 'invoke_agent', ...more });
export const chatSpan = (more = {}) => ({ 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'gpt-4o', ...more });
export const toolSpan = (name, more = {}) => ({
  'gen_ai.operation.name': 'execute_tool',
  'gen_ai.tool.name': name,
  ...more,
});
export const tokens = (amount) => ({ 'gen_ai.usage.input_tokens': amount, 'gen_ai.usage.output_tokens': 0 });
