import { CannotTellError, UsageError } from '../trace/errors.ts';
import { nearMiss } from '../trace/near-miss.ts';
import { preview } from '../trace/preview.ts';
import type { Trace } from '../trace/trace.ts';
import { compare } from './compare.ts';
import { firstFew, requireWhole, type Verdict } from './verdict.ts';

export function checkHandoff(trace: Trace, agent: string | RegExp): Verdict {
  const pass = trace.handoffs.some(({ to }) => compare(agent, to));
  if (!pass) {
    requireKnownAgent(trace, agent);
    requireWhole(trace, 'calls');
    // Without a framework's hook, a handoff shows only as a call of a tool with such a name.
    const transfer = trace.handoffs.length === 0 && trace.toolCalls.find(isTransfer);
    if (transfer) {
      throw new CannotTellError(
        `${transfer.name} was called, but nothing reported a handoff. Record a "handoff" event.`,
      );
    }
  }
  return {
    pass,
    explain: () => ({
      summary: `Expected ${pass ? 'no' : 'a'} handoff to ${preview(agent)}, but found ${pass ? 'one' : 'none'}.`,
      details: firstFew(trace.handoffs, ({ from, to }) => `${from ?? 'The agent'} handed off to ${to}`),
      views: [{ trace }],
    }),
  };
}

const isTransfer = ({ name, status }: Trace['toolCalls'][number]): boolean =>
  name.startsWith('transfer_to_') && status === 'ok';

function requireKnownAgent(trace: Trace, agent: string | RegExp): void {
  const named = [
    ...trace.handoffs.flatMap(({ from, to }) => [from, to]),
    ...trace.modelCalls.map((call) => call.agent),
  ];
  const known = new Set(named.filter((name) => name !== null));
  const meant = typeof agent === 'string' && !known.has(agent) ? nearMiss(agent, known) : undefined;
  if (meant !== undefined) throw new UsageError(`There is no agent ${preview(agent)}. Did you mean "${meant}"?`);
}
