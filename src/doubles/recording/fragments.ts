import { addTo, isList, isRecord } from '../../util/values.ts';

/** One string of one event. */
interface Fragment {
  holder: Record<string, unknown>;
  key: string;
  text: string;
}

/** A stream splits text anywhere. This changes, in place, the whole that each field's fragments add up to. */
export function changeAcross(events: readonly unknown[], change: (whole: string) => string): void {
  const fields = new Map<string, Fragment[]>();
  for (const event of events) gather(event, '', fields);
  for (const fragments of fields.values()) {
    // An id or a name is repeated in each event, not continued.
    if (fragments.every(({ text }) => text === fragments[0]!.text)) continue;
    const whole = fragments.map(({ text }) => text).join('');
    const changed = change(whole);
    if (changed !== whole) spread(changed, fragments);
  }
}

/** Fragments belong together when they have the same path, and the same indexes along it. */
function gather(value: unknown, path: string, fields: Map<string, Fragment[]>): void {
  if (isList(value)) {
    return value.forEach((item, at) =>
      gather(item, isRecord(item) && 'index' in item ? path : `${path}[${at}]`, fields),
    );
  }
  if (!isRecord(value)) return;
  const place = Object.keys(value).filter((key) => key.endsWith('index'));
  const here = `${path}(${place.map((key) => value[key]).join()})`;
  for (const [key, text] of Object.entries(value)) {
    if (typeof text === 'string') addTo(fields, here + key, { holder: value, key, text });
    else gather(text, here + key, fields);
  }
}

/** Makes the fragments add up to `text`, leaving those before and after the change as they were. */
function spread(text: string, fragments: readonly Fragment[]): void {
  let [first, last, rest] = [0, fragments.length - 1, text];
  while (first < last && rest.startsWith(fragments[first]!.text)) rest = rest.slice(fragments[first++]!.text.length);
  while (first < last && rest.endsWith(fragments[last]!.text)) {
    rest = rest.slice(0, rest.length - fragments[last--]!.text.length);
  }
  for (const [index, { holder, key }] of fragments.slice(first, last + 1).entries()) holder[key] = index ? '' : rest;
}
