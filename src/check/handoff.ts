import { CannotTellError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import type { Trace } from '../trace/trace.ts';
import type { Absent } from './absent.ts';
import { compare } from './compare.ts';
import { assertKnownAgent } from './known-names.ts';
import { assertNoGap, firstFew, type Verdict } from './verdict.ts';

export function checkHandoff(trace: Trace, agent: string | RegExp | Absent): Verdict {
  const pass = trace.handoffs.some(({ to }) => compare(agent, to));
  if (!pass) {
    assertKnownAgent(agent, [trace]);
    assertNoGap(trace, 'calls');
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
