import { toTraceError } from '../errors/errors.ts';
import { statedCost } from '../formats/providers.ts';
import { CUT, type ExchangeOutcome, LEFT, NO_RESPONSE, type WireResponse } from '../runtime/model-double.ts';
import { now } from '../util/clock.ts';
import { decompress } from '../util/decompress.ts';
import { isRecord } from '../util/values.ts';

/** No finer than a recording keeps it, so that a replay gives the same figures. */
export function timeSince(start: number): { at: number; durationMs: number } {
  return { at: Math.floor(start), durationMs: Math.round((now() - start) * 1000) / 1000 };
}

/** One request and its response. The tap that carries it passes the response in as it arrives. */
export class Exchange {
  /** What the agent gets in place of the provider's response. */
  answer: WireResponse | 'hang' | undefined;
  /** A tap is watching the response, so the taps around it need not. */
  isWatched = false;
  /** Set if the run had been stopped when the response ended. The agent gets this error, lest it act on the reply. */
  stopError: Error | undefined;

  private readonly at: number;
  /** Unset once it has been called, and where nobody needs the response. */
  private onEnd: ((outcome: ExchangeOutcome) => void) | undefined;
  private head: { status: number; contentType: string; encoding: string | undefined } | undefined;
  private costUsd: number | undefined;
  private chunks: Uint8Array[] = [];

  constructor(at: number, onEnd: ((outcome: ExchangeOutcome) => void) | undefined) {
    this.at = at;
    this.onEnd = onEnd;
  }

  get needsResponse(): boolean {
    return this.onEnd !== undefined;
  }

  get hasResponse(): boolean {
    return this.head !== undefined;
  }

  get isRefused(): boolean {
    return this.head !== undefined && this.head.status >= 300;
  }

  /** Whether the response so far holds this text. */
  mentions(text: string): boolean {
    return this.head !== undefined && Buffer.from(this.received().body).includes(text);
  }

  begin(status: number, contentType: string | null | undefined, encoding?: string): void {
    if (status >= 200) this.head = { status, contentType: contentType ?? '', encoding };
  }

  noteHeaders(header: (name: string) => unknown): void {
    this.costUsd = statedCost(header);
  }

  data(chunk: Uint8Array): void {
    // The reader may reuse or transfer its buffer.
    if (this.onEnd) this.chunks.push(Buffer.from(chunk));
  }

  end(): void {
    this.settle(undefined, false);
  }

  fail(error: unknown): void {
    const { name, message } = toTraceError(error);
    const cause = isRecord(error) && error.cause ? `: ${toTraceError(error.cause).message}` : '';
    this.settle(message + cause, /Abort|^(Headers|Body)?TimeoutError/.test(name));
  }

  /** The agent has stopped reading. A request with no response yet stays under way. */
  abandon(): void {
    if (this.head) this.settle(LEFT, true);
  }

  /** Takes a double's whole response at once. */
  play({ original, stall, ...response }: WireResponse): void {
    this.finish({
      response: response.status === NO_RESPONSE ? undefined : response,
      ...(original ?? timeSince(this.at)),
      error: stall?.reason ?? (response.cut ? CUT : undefined),
      isAbandoned: stall !== undefined,
    });
  }

  private settle(cause: string | undefined, isAbandoned: boolean): void {
    if (!this.onEnd) return;
    const { head } = this;
    const { body, error = cause } = this.received();
    const response = head && {
      status: head.status,
      contentType: head.contentType,
      body,
      costUsd: this.costUsd,
      cut: error !== undefined,
    };
    this.finish({ response, ...timeSince(this.at), error, isAbandoned });
  }

  private received(): { body: Uint8Array; error?: string } {
    try {
      return { body: decompress(Buffer.concat(this.chunks), this.head?.encoding) };
    } catch (error) {
      return { body: Buffer.alloc(0), error: toTraceError(error).message };
    }
  }

  private finish(outcome: ExchangeOutcome): void {
    const { onEnd } = this;
    this.onEnd = undefined;
    this.chunks = [];
    onEnd?.(outcome);
  }
}
