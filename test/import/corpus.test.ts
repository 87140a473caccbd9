import { readFileSync } from 'node:fs';
import { loadTraces, rule, toTrace, violations } from 'tracespec';
import { expect, test } from 'vitest';
import { corpusPath, describeCorpus, expectations, readCorpusJson } from '../support/corpus.ts';

async function load(file) {
  if (file.includes('swe-agent')) return [toTrace(readCorpusJson(file).history)];
  if (!file.includes('nemo-gym')) return loadTraces(corpusPath(file));
  const lines = readFileSync(corpusPath(file), 'utf8').trim().split('\n');
  return lines
    .map((line) => JSON.parse(line))
    .map((run) => toTrace([...run.responses_create_params.input, ...run.response.output]));
}

const placesOf = (calls, holds) => calls.flatMap((call, index) => (holds(call) ? [index] : []));

/** Where the file itself shows the second opinion to be wrong. */
const CORRECTED = {
  // It took the calls in the order of their attributes, not of their indexes. The failed span is the handoff's.
  '../more-traces/spans/flat--openai-agents-openinference-adot.json': {
    requestedTools: ['transfer_to_math_specialist', 'transfer_to_research_specialist', 'multiply_numbers'],
    failedTools: [],
  },
};

describeCorpus('published transcripts, spans and results', () => {
  const files = expectations(/^(?!http|provider-bodies|other-apis)/);

  test('a call that only a logged LangChain reply shows is kept', async () => {
    const [trace] = await load('langfuse/langgraph-python-2025-08-22.json');
    expect(trace).toHaveCalledTool('Web-Search', { query: 'example' }, { result: [{ title: 'Example Result' }] });
  });

  test.each(files)('%s', async (file, { runs }) => {
    const traces = await load(file);
    expect(traces).toHaveLength(runs.length);

    for (const [index, run] of runs.entries()) {
      const trace = traces.find(({ id }) => id === run.id) ?? traces[index];
      const isSpans = /(spans|langfuse)\//.test(file);
      // For spans, the second opinion lists only the calls that have one.
      const calls = trace.toolCalls.filter((call) => call.executedBy === 'client' && (!isSpans || call.executed));
      const byProvider = trace.toolCalls.filter((call) => call.executedBy === 'provider');
      const { usage, costUsd } = run.reported ?? run;

      // It counts a handoff's span as a tool's.
      const handoffs = trace.handoffs.map(({ to }) => `handoff to ${to}`);
      expect(calls.map((call) => call.name)).toEqual(run.tools.filter((name) => !handoffs.includes(name)));
      expect(byProvider.map((call) => call.name)).toEqual(run.serverTools ?? []);
      const requested = CORRECTED[file]?.requestedTools ?? run.requestedTools;
      if (requested) expect(trace.toolCalls.map((call) => call.name)).toEqual(requested);
      const failed = CORRECTED[file]?.failedTools ?? run.errorTextTools ?? run.failedTools;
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

const write = /^(book|cancel|update|modify|return|exchange|send)_/;

describeCorpus('rules on published benchmark runs', () => {
  /** The runs that break a rule, after checking the very calls against the second opinion. */
  async function breaking(file, finding, check) {
    const traces = await loadTraces(corpusPath(file));
    const { runs } = readCorpusJson('expected.json')[file];
    const found = traces.map((trace) => violations(trace, check).map(({ index }) => index));
    expect(found).toEqual(runs.map((run) => run.findings[finding] ?? []));
    return traces.filter((_, at) => found[at].length > 0);
  }
  const airline = 'tau-bench/gpt-4o-airline.json';

  test('4 airline runs change a reservation that they never looked up', async () => {
    const lookedUp = rule
      .every(/^(cancel|update)_reservation/)
      .after('get_reservation_details', { same: 'reservation_id' });
    expect(await breaking(airline, 'writeOnIdNeverLookedUp', lookedUp)).toHaveLength(4);
  });

  test('43 write without a yes', async () => {
    const confirmed = rule.every(write).afterUserSaid(/\byes\b/i);
    expect(await breaking(airline, 'writeWithoutYesInLastUserMessage', confirmed)).toHaveLength(43);
  });

  test('16 of the 200 repeat a call', async () => {
    const once = rule.every(/./).atMost(1, { per: (call) => [call.name, call.args] });
    const traces = await loadTraces(corpusPath(airline));
    const repeating = await breaking(airline, 'identicalCallRepeated', once);

    expect([traces.length, traces.flatMap((trace) => trace.toolCalls).length, repeating.length]).toEqual([
      200, 1164, 16,
    ]);
    for (const trace of repeating) expect(trace).not.toHaveNoRepeatedToolCalls();
  });

  test('one retail run writes before it authenticates the user, and was scored 1.0', async () => {
    const authenticated = rule.every(write).after(/^find_user_id_by_/);
    const found = await breaking('tau2-bench/toolorchestra-retail.json', 'writeBeforeAuthentication', authenticated);
    expect(found.map((trace) => trace.metadata)).toEqual([{ taskId: '87', trial: 0, reward: 1 }]);
  });
});
