// Requests that the agent gave up before any response came.
import { NO_RESPONSE } from '../../runtime/model-double.ts';
import { isSame } from '../../util/parts.ts';
import { type HttpExchange, isHttp, type Recorded } from './recording.ts';

const isUnanswered = (exchange: Recorded | undefined): exchange is HttpExchange =>
  exchange !== undefined && isHttp(exchange) && exchange.response.status === NO_RESPONSE;

const startOf = ({ at }: HttpExchange): number => Date.parse(at);
const endOf = (exchange: HttpExchange): number => startOf(exchange) + exchange.durationMs;

/** A start is stored to the millisecond. */
const ROUNDING_MS = 1;

/** Whether it was given up for another request that was answered first, and so is no sign of an outage. */
export function lostRace(exchange: Recorded | undefined, answers: readonly Recorded[]): boolean {
  if (!isUnanswered(exchange)) return false;
  const overlaps = (other: HttpExchange): boolean =>
    endOf(other) > startOf(exchange) + ROUNDING_MS && endOf(other) < endOf(exchange) + ROUNDING_MS;
  return answers.filter(isHttp).some(overlaps);
}

/** A replay need not sit through a timeout that a retry overcame. The retry notes it, since it may have been billed. */
export function withoutRetriedWaits(exchanges: readonly Recorded[]): Recorded[] {
  const kept = [...exchanges];
  for (const wait of exchanges.filter(isUnanswered)) {
    const isRetry = (other: Recorded): boolean =>
      isHttp(other) &&
      other.response.status !== NO_RESPONSE &&
      startOf(other) > endOf(wait) - ROUNDING_MS &&
      isSame(wait.request, other.request);
    const at = kept.findIndex(isRetry);
    if (at < 0) continue;
    const { response, ...head } = kept[at] as HttpExchange;
    kept[at] = { ...head, earlierTry: wait.response.abandoned, response };
    kept.splice(kept.indexOf(wait), 1);
  }
  return kept;
}
