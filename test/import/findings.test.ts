import { loadTraces, rule, violations } from 'tracespec';
import { expect, test } from 'vitest';
import { corpusPath, describeCorpus, readCorpusJson } from '../support/corpus.ts';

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
