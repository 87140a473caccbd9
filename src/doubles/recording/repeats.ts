// Each request repeats the history of the one before. Kept whole, a recording would grow with the square of its length.
import { isList, isRecord, mapValues } from '../../util/values.ts';
import { matches } from './compare.ts';
import { type HttpExchange, isHttp, type Recorded } from './recording.ts';

type Request = HttpExchange['request'];

/** A function that gives each request an earlier one's items in place of its own copies of them, to save memory. */
export function itemSharer(): (request: Request) => Request {
  const latest = new Map<string, Request>();
  return (given) => {
    const opening = openingOf(given);
    const base = latest.get(opening);
    const request = base ? joined(without(given, base), base) : given;
    latest.set(opening, request);
    return request;
  };
}

/** The exchanges as they are stored: each request lacks the items that it repeats from an earlier one. */
export function foldRepeats(exchanges: readonly Recorded[]): Recorded[] {
  const latest = new Map<string, number>();
  return exchanges.map((exchange, index) => {
    if (!isHttp(exchange)) return exchange;
    const opening = openingOf(exchange.request);
    const at = latest.get(opening);
    latest.set(opening, index);
    if (at === undefined) return exchange;
    const { method, url, repeats, json } = without(exchange.request, exchanges[at]!.request as Request);
    return repeats ? { ...exchange, request: { method, url, after: at + 1, repeats, json } } : exchange;
  });
}

/** The reverse of `foldRepeats`. Throws where a request refers to items that are not there. */
export function unfoldRepeats(stored: readonly Recorded[]): Recorded[] {
  const exchanges: Recorded[] = [];
  for (const exchange of stored) {
    const { after = 0, ...request } = exchange.request as Request;
    const base = exchanges[after - 1]?.request as Request | undefined;
    const fits = ([name, count]: [string, number]): boolean =>
      Number.isInteger(count) && count > 0 && count <= listIn(base, name).length && isList(fieldIn(request, name));
    if (!Object.entries(request.repeats ?? {}).every(fits)) {
      throw new Error(`the request of exchange ${exchanges.length + 1} repeats items that are not there`);
    }
    exchanges.push(base ? ({ ...exchange, request: joined(request, base) } as Recorded) : exchange);
  }
  return exchanges;
}

const fieldIn = (request: Request | undefined, name: string): unknown =>
  isRecord(request?.json) ? request.json[name] : undefined;

function listIn(request: Request | undefined, name: string): readonly unknown[] {
  const field = fieldIn(request, name);
  return isList(field) ? field : [];
}

const namesIn = ({ json }: Request): string[] => (isRecord(json) ? Object.keys(json) : []);

/** Tells conversations apart, since sub-agents take turns at one address. */
function openingOf(request: Request): string {
  return JSON.stringify([request.url, ...namesIn(request).flatMap((name) => listIn(request, name).slice(0, 1))]);
}

function without(request: Request, base: Request): Request {
  const counts = new Map<string, number>();
  for (const name of namesIn(request)) {
    const [earlier, list] = [listIn(base, name), listIn(request, name)];
    let count = 0;
    while (count < list.length && count < earlier.length && matches(earlier[count], list[count])) count++;
    if (count > 0) counts.set(name, count);
  }
  if (counts.size === 0) return request;
  const { json, ...head } = request;
  const rest = mapValues(json as object, (field, name) => (isList(field) ? field.slice(counts.get(name)) : field));
  return { ...head, repeats: Object.fromEntries(counts), json: rest };
}

function joined({ repeats, ...request }: Request, base: Request): Request {
  if (!repeats) return request;
  const whole = (field: unknown, name: string): unknown =>
    Object.hasOwn(repeats, name) ? listIn(base, name).slice(0, repeats[name]).concat(field) : field;
  return { ...request, json: mapValues(request.json as object, whole) };
}
