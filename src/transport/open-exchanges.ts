import type { ModelRequest } from '../formats/index.ts';
import type { Run } from '../runtime/run.ts';
import type { Exchange } from './exchange.ts';

/** The exchanges of a run whose responses are still arriving. Those that are left when it ends are given up. */
export function openExchanges(run: Run): Set<Exchange> {
  return run.state('open-exchanges', () => {
    const open = new Set<Exchange>();
    run.on('settle', () => open.forEach((exchange) => exchange.abandon()));
    return open;
  });
}

/** Ends the exchanges that this request shows the agent to have moved on from, although their connections are open. */
export function endSuperseded(run: Run, { conversation }: ModelRequest): void {
  const last = conversation.at(-1);
  const isUnrequested = last?.role === 'tool' && last.id !== null && !run.collector.findCall(last.id)?.wasRequested;
  for (const exchange of openExchanges(run)) {
    if (exchange.isRefused || (isUnrequested && exchange.mentions(JSON.stringify(last.id)))) exchange.abandon();
  }
}
