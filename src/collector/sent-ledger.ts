import type { Sent, SentRequest } from '../trace/sent.ts';
import type { ModelCall } from '../trace/trace.ts';
import { Parts } from '../util/parts.ts';
import { priceOf, type Prices } from './prices.ts';

/** The requests of a run, in the order sent. */
export class SentLedger {
  private readonly entries: { request: SentRequest; call: { step: number } | undefined }[] = [];
  private readonly parts = new Parts();

  /** `call` has its step once the reply has come. */
  add(request: SentRequest, call: { step: number } | undefined): void {
    this.entries.push({ request: { ...request, body: this.parts.share(request.body) }, call });
  }

  sent(prices: Prices | undefined): Sent {
    const requests = this.entries.map(({ request, call }) => ({ ...request, step: call?.step || undefined }));
    return { requests, parts: this.parts, costOf: costAt(prices) };
  }
}

/** Made outside the ledger, so that a trace does not keep the collector's entries alive. */
function costAt(prices: Prices | undefined): Sent['costOf'] {
  return (call: ModelCall) => priceOf({ ...call, billing: { requestedModel: call.requestedModel } }, prices).costUsd;
}
