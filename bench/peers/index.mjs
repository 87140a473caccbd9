// The peers' matchers on calls `{ name, args }`. Each returns a function that says whether they match.
import { createTrajectoryMatchEvaluator } from 'agentevals';
import { ToolCallJudge } from 'vitest-evals/judges';

export function vitestEvals(calls, expected, { ordered, params = 'strict' }) {
  const inItsForm = (list) => list.map(({ name, args }) => ({ name, arguments: args }));
  const judge = ToolCallJudge({ ordered, params });
  const given = { input: '', output: '', toolCalls: inItsForm(calls), expectedTools: inItsForm(expected) };
  return async () => (await judge.assess(given)).score === 1;
}

export function agentevals(calls, expected, { ordered, toolArgsMatchMode = 'exact' }) {
  const inItsForm = (list) =>
    list.map(({ name, args }) => ({
      role: 'assistant',
      content: '',
      tool_calls: [{ function: { name, arguments: JSON.stringify(args) } }],
    }));
  const evaluate = createTrajectoryMatchEvaluator({
    trajectoryMatchMode: ordered ? 'strict' : 'unordered',
    toolArgsMatchMode,
  });
  const given = { outputs: inItsForm(calls), referenceOutputs: inItsForm(expected) };
  return async () => (await evaluate(given)).score;
}
