// A file holds each message, tool and long text once. Where one comes again, it points to the earlier place.
import { isList, isRecord, mapValues, setOwn } from '../../../util/values.ts';
import { Column, EACH, isColumn } from '../event-runs.ts';
import { isLongText } from '../../../util/parts.ts';

export const REPEAT = '{{=repeat}}';

/** A JSON pointer into the file with its repeats unfolded. With `from` and `count`, it stands for items of that list. */
interface Repeat {
  [REPEAT]: string;
  from?: number;
  count?: number;
}

interface Location {
  holder: string;
  key: string | number;
}

const pointerTo = ({ holder, key }: Location): string =>
  `${holder}/${String(key).replaceAll('~', '~0').replaceAll('/', '~1')}`;

const canRepeat = (value: unknown): boolean => isLongText(value) || (isRecord(value) && !isColumn(value));

/** Folds the requests and responses of one file, in order. It knows an object again by identity. */
export class RepeatFolder {
  readonly #seen = new Map<unknown, Location>();

  /** Nothing points into the value that holds it, so the order of an object's keys does not matter. */
  fold(value: unknown, pointer: string): unknown {
    const met: [unknown, Location][] = [];
    const folded = this.#fold(value, pointer, met);
    for (const [part, location] of met) this.#seen.set(part, location);
    return folded;
  }

  #fold(value: unknown, holder: string, met: [unknown, Location][]): unknown {
    if (isList(value)) return this.#foldList(value, holder, met);
    if (!isRecord(value) || isColumn(value)) return value;
    return mapValues(value, (field, key) => {
      const earlier = canRepeat(field) && this.#seen.get(field);
      if (earlier) return { [REPEAT]: pointerTo(earlier) };
      if (canRepeat(field)) met.push([field, { holder, key }]);
      return typeof field === 'object' ? this.#fold(field, pointerTo({ holder, key }), met) : field;
    });
  }

  #foldList(list: readonly unknown[], holder: string, met: [unknown, Location][]): unknown[] {
    const folded: unknown[] = [];
    let run: Required<Repeat> | undefined;
    for (const [key, item] of list.entries()) {
      const earlier = canRepeat(item) ? this.#seen.get(item) : undefined;
      // The latest list is the likeliest to have the items side by side.
      if (canRepeat(item)) met.push([item, { holder, key }]);
      if (run && earlier?.holder === run[REPEAT] && earlier.key === run.from + run.count) {
        run.count++;
      } else if (typeof earlier?.key === 'number') {
        folded.push((run = { [REPEAT]: earlier.holder, from: earlier.key, count: 1 }));
      } else {
        run = undefined;
        if (earlier) folded.push({ [REPEAT]: pointerTo(earlier) });
        else folded.push(typeof item === 'object' ? this.#fold(item, `${holder}/${key}`, met) : item);
      }
    }
    return folded;
  }
}

/** Undoes the folding of a parsed file, in place. Throws where it points to something that is not there. */
export function unfoldRepeats(file: Record<string, unknown>): void {
  const target = (repeat: Repeat): readonly unknown[] => {
    const { [REPEAT]: pointer, from, count } = repeat;
    let found: unknown = file;
    for (const step of String(pointer).split('/').slice(1)) {
      const key = step.replaceAll('~1', '/').replaceAll('~0', '~');
      found = typeof found === 'object' && found && Object.hasOwn(found, key) ? Reflect.get(found, key) : undefined;
    }
    const items = from === undefined ? [found] : isList(found) ? found.slice(Number(from)).slice(0, Number(count)) : [];
    if (items.length === (count ?? 1) && items.every((item) => isLongText(item) || unfolded.has(item))) return items;
    throw new Error(`it repeats a part of ${JSON.stringify(pointer)} that is not there`);
  };
  const isRepeat = (value: unknown): value is Repeat => isRecord(value) && REPEAT in value;

  const unfolded = new Set<unknown>();
  const unfold = (value: unknown, times: unknown): unknown => {
    if (isList(value)) return value.flatMap((item) => (isRepeat(item) ? target(item) : [unfold(item, times)]));
    if (!isRecord(value)) return value;
    if (isRepeat(value)) return target(value)[0];
    if (EACH in value) {
      const values = value[EACH];
      if (isList(values) && values.length === times) return new Column([...values]);
      throw new Error('the `times` of an event is not the number of its values');
    }
    for (const key of Object.keys(value)) {
      if (typeof value[key] === 'object') setOwn(value, key, unfold(value[key], times ?? value.times));
    }
    unfolded.add(value);
    return value;
  };
  for (const exchange of isList(file.exchanges) ? file.exchanges : []) {
    if (isRecord(exchange)) for (const key of ['request', 'response']) exchange[key] = unfold(exchange[key], undefined);
  }
}
