import { Levenshtein } from 'autoevals';
import { compare, harness } from 'tracespec';
import { expect, test } from 'vitest';
import { helpDesk, tools } from './agent.ts';

const recording = `${import.meta.dirname}/recordings`;
const on = (model: string) => harness((question: string) => helpDesk(question, model), { tools, recording });
const variants = { current: on('gpt-4o'), cheaper: on('gpt-4o-mini') };

test('answers the help desk', async () => {
  const { current, cheaper } = await compare(variants, {
    cases: `${import.meta.dirname}/cases.csv`,
    check: (run, { tool }) => expect(run).toHaveCalledTools([tool]),
    scorers: { close: Levenshtein },
  });
  expect(current).toPassAtRate(0.9);
  expect(current).toScoreAtLeast('close', 0.9);
  expect(cheaper).toPassAtRate(0.75);
});
