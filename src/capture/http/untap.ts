// Apart from the taps, so that a set-up file can import it without loading them.
import { shared } from '../../trace/shared.ts';

/** Takes the taps off the outer global, which would otherwise keep a finished test file's sandbox alive. */
export function untapHttp(): void {
  shared<{ remove: (() => void) | undefined } | undefined>('http-taps', () => undefined)?.remove?.();
}
