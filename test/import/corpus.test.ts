import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { loadTraces, toTrace } from '../../src/import/index.ts';
import { corpusPath, describeCorpus, readCorpusJson } from '../support/corpus.ts';

async function load(file) {
  if (file.includes('swe-agent')) return [toTrace(readCorpusJson(file).history)];
  if (!file.includes('nemo-gym')) return loadTraces(corpusPath(file));
  const lines = readFileSync(corpusPath(file), 'utf8').trim().split('\n');
  return lines
    .map((line) => JSON.parse(line))
    .map((run) => toTrace([...run.responses_create_params.input, ...run.response.output]));
}

const placesOf = (calls, holds) => calls.flatMap((call, index) => (holds(call) ? [index] : []));

describeCorpus('published transcripts, spans and results', () => {
  const files = Object.entries(readCorpusJson('expected.json')).filter(
    ([file]) => !/^(http|provider-bodies)\//.test(file),
  );

  test('a call that only a logged LangChain reply shows is kept', async () => {
    const [trace] = await load('langfuse/langgraph-python-2025-08-22.json');
    expect(trace).toHaveCalledTool('Web-Search', { query: 'example' }, { result: [{ title: 'Example Result' }] });
  });

  test.each(files)('%s', async (file, { runs }) => {
    const traces = await load(file);
    expect(traces).toHaveLength(runs.length);

    for (const [index, run] of runs.entries()) {
      const trace = traces.find(({ id }) => id === run.id) ?? traces[index];
      const isSpans = /^(spans|langfuse)/.test(file);
      // For spans, the second opinion lists only the calls that have one.
      const calls = trace.toolCalls.filter((call) => call.executedBy === 'client' && (!isSpans || call.executed));
      const byProvider = trace.toolCalls.filter((call) => call.executedBy === 'provider');
      const { usage, costUsd } = run.reported ?? run;

      expect(calls.map((call) => call.name)).toEqual(run.tools);
      expect(byProvider.map((call) => call.name)).toEqual(run.serverTools ?? []);
      if (run.requestedTools) expect(trace.toolCalls.map((call) => call.name)).toEqual(run.requestedTools);
      const failed = run.errorTextTools ?? run.failedTools;
      if (failed) expect(placesOf(calls, (call) => call.status === 'error')).toEqual(failed);
      expect(placesOf(trace.toolCalls, (call) => call.status === 'invalid')).toEqual([]);
      if (run.modelCalls !== null) expect(trace.modelCalls).toHaveLength(run.modelCalls);
      expect(trace.metrics).toMatchObject({
        inputTokens: usage.input,
        outputTokens: usage.output,
        cacheReadTokens: usage.cacheRead,
        cacheWriteTokens: usage.cacheWrite,
        reasoningTokens: usage.reasoning,
      });
      if (costUsd) expect(trace.metrics.costUsd).toBeCloseTo(costUsd, 9);
      if ('task' in run) expect(trace.metadata).toEqual({ taskId: run.task, trial: run.trial, reward: run.reward });
      if (run.tools.length > 0) expect(trace.gaps.filter((gap) => gap.missing === 'calls')).toEqual([]);
      expect(toTrace(JSON.parse(JSON.stringify(trace)))).toEqual(trace);
    }
  });
});
